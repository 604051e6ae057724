"""The MCP adapter: each operation marked as a tool, served on stateless Streamable HTTP."""
