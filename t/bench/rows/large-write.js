import { writeRow } from '../once.js';

export default writeRow(500_000, 256);
