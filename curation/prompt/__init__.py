"""The prompt and the JSON Schema of a job: loading them, and validating answers against them."""
