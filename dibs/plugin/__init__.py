"""What runs beside an editor: sessions and their holds, the hook, and MCP on stdio."""
