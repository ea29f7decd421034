# yaml-language-server: $schema=../../docs/flow.schema.json
name: explain-code
description: Orchestrator and workers. Splits a question about this folder's code into at most five, and joins the answers.
inputs:
  question: {}
steps:
  - id: split
    agent:
      prompt: |
        Look over this folder, and split the question into at most five that can be studied apart.
        <question>{{ inputs.question }}</question>
    gate: {schema: {type: array, items: {type: string}, minItems: 1, maxItems: 5}, retries: 1}
  - id: workers
    for_each:
      in: "{{ steps.split.output }}"
      max: 5
      steps:
        - id: study
          agent:
            budget: {turns: 15}
            prompt: "Answer from the code, citing file and line:\n<question>{{ item }}</question>"
  - id: combine
    agent:
      tools: []
      prompt: |
        Answer the question from these findings alone. Keep the citations, and say where findings disagree.
        <question>{{ inputs.question }}</question>
        {% for finding in steps.workers.output %}
        <finding about="{{ steps.split.output[loop.index0] }}">{{ finding }}</finding>
        {% endfor %}
