// Spins for 500 ms of CPU time in hotScript.
function hotScript(turns) {
  let value = 0;
  for (let turn = 0; turn < turns; turn++) value = (value * 31 + turn) | 0;
  return value;
}

const start = process.cpuUsage();
while (process.cpuUsage(start).user < 500000) hotScript(1000000);
