import './web-crypto.js';

export { certificateFor, testCa } from './certificates.js';
export { siteName } from './client.js';
export { reverseName, startDns } from './dns.js';
export { tempDir, writeFiles } from './files.js';
export { algorithms, thumbprint } from './keys.js';
export { checkConfig, startNginx } from './nginx.js';
export { startOrigin } from './origin.js';
export { commandPath, dataPath, needsData, root } from './paths.js';
export { startPhp } from './php.js';
export { reservePort } from './ports.js';
export { agentGuard, output, run } from './programs.js';
export { defer, thisFile, withScope } from './scope.js';
export { contentDigest, createSigner, now } from './signer.js';
export { until } from './until.js';
export { showVariables, variablesOf } from './variables.js';
export { addressList, directoryPath, startVendor } from './vendor.js';
export { realip, userAgents, visitor } from './visitors.js';
