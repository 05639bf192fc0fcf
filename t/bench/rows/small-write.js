import { writeRow } from '../once.js';

export default writeRow(200, 20_000);
