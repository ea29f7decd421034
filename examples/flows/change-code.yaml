# yaml-language-server: $schema=../../docs/flow.schema.json
name: change-code
description: Plan, validate, execute, verify. Changes only the files of a plan that you approved, if the tests pass.
inputs:
  change: {description: What to do}
protect: [tests/, test_*.py]
steps:
  - id: plan
    agent:
      prompt: "Plan this change, and name each file that it will write:\n<change>{{ inputs.change }}</change>"
    gate:
      retries: 2
      schema:
        type: object
        required: [approach, files]
        properties:
          approach: {type: string}
          files: {type: array, minItems: 1, maxItems: 10, items: {type: string, pattern: '^(?!tests/)\w[\w./-]*\.\w+$'}}
  - id: review
    approve: "{{ steps.plan.output.approach }}\nIt will write: {{ steps.plan.output.files | join(', ') }}"
  - id: execute
    agent:
      write: ["{{ steps.plan.output.files }}"]
      prompt: |
        Make this change: {{ inputs.change }}
        The plan: {{ steps.plan.output }}
        The reviewer's comment: {{ steps.review.output or "none" }}
    gate: {run: [python, -m, unittest], retries: 2}
