import { replayRow } from '../once.js';

export default replayRow(200, 30_000);
