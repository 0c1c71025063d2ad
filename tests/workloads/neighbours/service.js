// JSON, gzip, regular expressions, sorting and promises, for as many milliseconds of CPU time as the argument says.
const zlib = require('zlib');

async function handle(number) {
  const rows = Array.from({ length: 300 }, (_, i) => ({ name: `order ${i * number}`, count: (i * 7919) % 101 }));
  const text = JSON.stringify(rows.sort((a, b) => a.count - b.count));
  await new Promise(setImmediate);
  return zlib.gzipSync(text).length + JSON.parse(text).filter((row) => /[1-4]+5$/.test(row.name)).length;
}

async function serve() {
  const start = process.cpuUsage();
  for (let number = 0; process.cpuUsage(start).user < 1000 * process.argv[2]; number++) await handle(number);
}

serve();
