import { replayRow } from '../once.js';

export default replayRow(500_000, 256);
