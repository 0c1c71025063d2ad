// usage: node mcp_client.js REC_TRACE TRACE. Prints what the official SDK's client gets from `rec-trace mcp`.
// NODE_PATH is what tests/consumers/install prints.
const { Client } = require('@modelcontextprotocol/sdk/client/index.js');
const { StdioClientTransport } = require('@modelcontextprotocol/sdk/client/stdio.js');

async function main(command, file) {
	const client = new Client({ name: 'test', version: '1' });
	const seen = { errors: [], progress: [], answers: {} };
	client.onerror = (error) => seen.errors.push(String(error));
	await client.connect(new StdioClientTransport({ command, args: ['mcp'] }));
	await client.ping();
	seen.server = client.getServerVersion();
	for (const { name } of (await client.listTools()).tools) {
		const onprogress = ({ progress }) => seen.progress.push(progress);
		seen.answers[name] = await client.callTool({ name, arguments: { file } }, undefined, { onprogress });
	}
	seen.unknownTool = await client.callTool({ name: 'record', arguments: {} }).catch((error) => error.code);
	await client.close();
	console.log(JSON.stringify(seen));
}

main(...process.argv.slice(2));
