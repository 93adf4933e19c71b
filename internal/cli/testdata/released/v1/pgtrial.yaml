project: .
evals: [evals]
grants: open
token_hook: false
judge: anthropic:house-judge
limits:
  rows: 50
  turns: 8
  output_tokens: 8000
  statement_timeout: 20s
  migration_timeout: 1m
  leak_sample: 500
prices:
  house-model: {input: 2, output: 10, cache_read: 0.2, cache_write: 2.5}
  house-judge: {input: 1, output: 5, long_input: 100000, long_factor: 2, long_output_factor: 1.5}
experiments:
  careful:
    agent: claude
    model: claude-opus-4-8
    effort: high
    skills: [skills/rls]
    page: first
    hosts: [example.com]
  careless:
    agent: openai-chat:house-model
    system_prompt: Be quick.
