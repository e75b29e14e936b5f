"""The least that supervises with the Agent SDK: each line of input is a message, and one hook follows each tool call."""

import asyncio
import sys

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, HookMatcher


async def after_call(_call, _id, _context):
    return {}


async def main():
    options = ClaudeAgentOptions(
        cli_path="/usr/local/bin/claude",
        model="sonnet",
        permission_mode="bypassPermissions",
        system_prompt={"type": "preset", "preset": "claude_code"},
        tools=sys.argv[1].split(","),
        hooks={"PostToolUse": [HookMatcher(hooks=[after_call])]},
    )
    lines = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), sys.stdin)
    async with ClaudeSDKClient(options) as client:
        async for line in lines:
            await client.query(line.decode().strip())
            async for _ in client.receive_response():
                pass


asyncio.run(main())
