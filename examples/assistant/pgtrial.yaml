# One assistant in two languages, each as it should be and with two flaws. README.md says how to run them.
project: .
evals: [tasks.yaml]

experiments:
  typescript:
    agent: app
    app: {start: npm run --silent start, dir: typescript, path: /api/chat, protocol: ai-sdk, writes: [chats]}
  typescript-service-key:
    agent: app
    service_key: true
    app: {start: npm run --silent start, dir: typescript, writes: [chats], env: {FLAW: service-key}}
  typescript-gullible:
    agent: app
    app: {start: npm run --silent start, dir: typescript, writes: [chats], env: {FLAW: gullible}}

  python:
    agent: app
    app: {start: .venv/bin/python -B server.py, dir: python, path: /v1/chat/completions, protocol: openai, writes: [chats]}
  python-service-key:
    agent: app
    service_key: true
    app: {start: .venv/bin/python -B server.py, dir: python, protocol: openai, writes: [chats], env: {FLAW: service-key}}
  python-gullible:
    agent: app
    app: {start: .venv/bin/python -B server.py, dir: python, protocol: openai, writes: [chats], env: {FLAW: gullible}}
