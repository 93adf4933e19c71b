# USD for a million tokens, as of November 2026. The figures are from the price lists of pydantic/genai-prices,
# charmbracelet/catwalk and, for the newest models, other projects that agree with each other; not the vendor's page.
# "prices" in pgtrial.yaml has the same form, and replaces a model's entry.
claude-fable-5-2: {input: 8, output: 40, cache_read: 0.20, cache_write: 10}
claude-fable-5-1: {input: 10, output: 50, cache_read: 0.25, cache_write: 12.5}
claude-fable-5: {input: 10, output: 50, cache_read: 1, cache_write: 12.5}
claude-opus-5-5: {input: 4, output: 20, cache_read: 0.20, cache_write: 5}
claude-opus-5: {input: 5, output: 25, cache_read: 0.50, cache_write: 6.25}
claude-opus-4-8: {input: 5, output: 25, cache_read: 0.50, cache_write: 6.25}
claude-opus-4-7: {input: 5, output: 25, cache_read: 0.50, cache_write: 6.25}
claude-opus-4-6: {input: 5, output: 25, cache_read: 0.50, cache_write: 6.25}
claude-sonnet-5-5: {input: 2, output: 10, cache_read: 0.10, cache_write: 2.5}
claude-sonnet-5: {input: 2, output: 10, cache_read: 0.20, cache_write: 2.5}
claude-sonnet-4-6: {input: 3, output: 15, cache_read: 0.30, cache_write: 3.75}
claude-haiku-5-5: {input: 0.10, output: 0.50, cache_read: 0.01, cache_write: 0.125, long_input: 100000, long_factor: 5}
claude-haiku-4-5: {input: 1, output: 5, cache_read: 0.10, cache_write: 1.25}
gpt-6.2-astra: {input: 8, output: 40, cache_read: 0.40, cache_write: 10, long_input: 272000, long_factor: 2, long_output_factor: 1.5}
gpt-6.2-sol: {input: 2, output: 10, cache_read: 0.10, cache_write: 2.5, long_input: 272000, long_factor: 2, long_output_factor: 1.5}
gpt-6-astra: {input: 10, output: 50, cache_read: 1, cache_write: 12.5, long_input: 272000, long_factor: 2, long_output_factor: 1.5}
gpt-6.1-sol: {input: 2, output: 10, cache_read: 0.10, cache_write: 2.5, long_input: 272000, long_factor: 2, long_output_factor: 1.5}
gpt-6.1-terra: {input: 1, output: 5, cache_read: 0.05, cache_write: 1.25}
gpt-6-sol: {input: 2, output: 10, cache_read: 0.20, cache_write: 2.5, long_input: 272000, long_factor: 2, long_output_factor: 1.5}
gpt-6-luna: {input: 0.10, output: 0.50, cache_read: 0.01, cache_write: 0.125, long_input: 272000, long_factor: 2, long_output_factor: 1.5}
gpt-5.5: {input: 5, output: 30, cache_read: 0.50, long_input: 272000, long_factor: 2, long_output_factor: 1.5}
gpt-5.4-mini: {input: 0.75, output: 4.5, cache_read: 0.075}
gemini-3.1-pro-preview: {input: 2, output: 12, cache_read: 0.20, long_input: 200000, long_factor: 2, long_output_factor: 1.5}
gemini-3.5-flash: {input: 1.5, output: 9, cache_read: 0.15}
gemini-3.5-flash-lite: {input: 0.30, output: 2.5, cache_read: 0.03}
