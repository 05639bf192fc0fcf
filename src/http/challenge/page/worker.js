// Solves the puzzles of core/puzzle.h, and posts each answer. It has a SHA-256 of its own, since
// WebCrypto is missing over plain HTTP, and takes a promise for each hash.

'use strict';

/** @type {number[]} */
const primes = [];
for (let n = 2; primes.length < 64; n++) {
  if (primes.every((prime) => n % prime)) primes.push(n);
}

// FIPS 180-4 takes its constants from the fractions of the primes' roots.
const initial = Int32Array.from(primes.slice(0, 8), (prime) => Math.sqrt(prime) % 1 * 2 ** 32);
const constants = Int32Array.from(primes, (prime) => Math.cbrt(prime) % 1 * 2 ** 32);

/**
 * The first 32 bits of the hash of one padded block.
 * @param {Int32Array} w The block's 16 words, and room for 48 more.
 */
function firstWord(w) {
  let a = initial[0], b = initial[1], c = initial[2], d = initial[3];
  let e = initial[4], f = initial[5], g = initial[6], h = initial[7];

  for (let i = 16; i < 64; i++) {
    const x = w[i - 15], y = w[i - 2];
    w[i] = w[i - 16] + ((x >>> 7 | x << 25) ^ (x >>> 18 | x << 14) ^ x >>> 3)
      + w[i - 7] + ((y >>> 17 | y << 15) ^ (y >>> 19 | y << 13) ^ y >>> 10);
  }

  for (let i = 0; i < 64; i++) {
    const t = h + ((e >>> 6 | e << 26) ^ (e >>> 11 | e << 21) ^ (e >>> 25 | e << 7))
      + (g ^ e & (f ^ g)) + constants[i] + w[i] | 0;
    const u = ((a >>> 2 | a << 30) ^ (a >>> 13 | a << 19) ^ (a >>> 22 | a << 10)) + (a & b | c & (a | b)) | 0;
    h = g; g = f; f = e; e = d + t | 0;
    d = c; c = b; b = a; a = t + u | 0;
  }

  return a + initial[0] >>> 0;
}

/** @param {MessageEvent<{ seed: string, target: number, puzzles: number }>} event */
onmessage = ({ data: { seed, target, puzzles } }) => {
  const w = new Int32Array(64);
  for (let i = 0; i < 32; i++) w[i >> 2] = w[i >> 2] << 8 | seed.charCodeAt(i);

  // Words 8 to 10 are the index, the sum and the number; the padding of 44 bytes follows.
  w[11] = 1 << 31;
  w[15] = 44 * 8;

  for (; w[8] < puzzles; w[8]++) {
    for (w[10] = 0; firstWord(w) > target;) w[10]++;
    w[9] += w[10];
    postMessage(w[10]);
  }
};
