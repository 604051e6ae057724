// Usage: node finish_a_task.mjs ERA (URL KEY | stdio COMMAND...). Prints what it saw, as JSON.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [mode, where, ...rest] = process.argv.slice(2);
const transport =
  where === "stdio"
    ? new StdioClientTransport({ command: rest[0], args: rest.slice(1) })
    : new StreamableHTTPClientTransport(new URL(where), {
        requestInit: { headers: { Authorization: `Bearer ${rest[0]}` } },
      });
const client = new Client({ name: "typescript", version: "1" }, { versionNegotiation: { mode } });
await client.connect(transport);

async function call(name, args) {
  const result = await client.callTool({ name, arguments: { session_id: "ts", ...args } });
  return result.structuredContent;
}

const { tools } = await client.listTools();
const { lease } = await call("claim_next_task", {});
const quoted = { task_id: lease.task_id, generation: lease.generation };
const done = await call("update_task_lease", { ...quoted, action: "complete" });
const refusal = await call("claim_task", { task_id: lease.task_id });
console.log(
  JSON.stringify({
    protocol: client.getNegotiatedProtocolVersion(),
    tools: tools.map((tool) => tool.name),
    state: done.lease.state,
    refusal: refusal.code,
  }),
);
await client.close();
