// Spins for 500 ms of CPU time in hotScript, and answers with the main thread's cpuMs and wallMs.
const fs = require('fs');

function hotScript(turns) {
  let value = 0;
  for (let turn = 0; turn < turns; turn++) value = (value * 31 + turn) | 0;
  return value;
}

// process.cpuUsage would count the compiler's threads too.
const threadCpuMs = () => parseInt(fs.readFileSync('/proc/thread-self/schedstat', 'latin1')) / 1e6;

const cpuBefore = threadCpuMs(), wallBefore = Date.now();
while (threadCpuMs() - cpuBefore < 500) hotScript(20000000);
console.log(JSON.stringify({ cpuMs: threadCpuMs() - cpuBefore, wallMs: Date.now() - wallBefore }));
