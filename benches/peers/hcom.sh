# Runs one Claude Code under hcom, and gives it each line of input with `hcom send`. $1 is its tools.
set -e
# Its Claude Code has a terminal, whose first-run questions are answered here.
cat >"$CLAUDE_CONFIG_DIR/.claude.json" <<JSON
{ "hasCompletedOnboarding": true, "bypassPermissionsModeAccepted": true,
  "customApiKeyResponses": { "approved": ["$ANTHROPIC_API_KEY"], "rejected": [] },
  "projects": { "/workspace": { "hasTrustDialogAccepted": true } } }
JSON
echo '{ "skipDangerousModePermissionPrompt": true }' >"$CLAUDE_CONFIG_DIR/settings.json"
hcom claude --headless --model sonnet --permission-mode bypassPermissions --tools "$1" </dev/null >&2
while read -r line; do hcom send --from ada --quiet -- "$line" </dev/null >&2; done
