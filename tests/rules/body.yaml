accidental-argument:
  meant-beside-signs: {front: "description: T.\nargument-hint: <a>", body: "Compare $0 - $1 > $2.\nRun `npm update $0`.\n"}
  awk: {body: "```sh\nawk '{ n += $1 + $2 }'\n```\n", finds: warning 6, says: "`$1` and `$2`", unsafe: '\$1 + \$2'}
  price: {body: "It costs $1 each.\n", finds: warning 5, says: "`$1`", unsafe: 'costs \$1 each'}
  korean-price: {body: "요금은 $1 입니다.\n", finds: warning 5, says: "`$1`", unsafe: '\$1'}
  lone-number: {body: "Tip $5.\n", finds: warning 5, says: "`$5`", unsafe: '\$5'}
  meant: {front: "description: T.\nargument-hint: <from> <to>", body: "Move $0 to $1.\n```sh\nmv $0 $1\n```\n"}
  left-alone: {body: "It costs $1.50 or $1,000; `awk '{print $1}'`; \\$1 each.\n"}
  other-clients: {body: "It costs $1 each.\n", for: codex}
accidental-command:
  example-above-a-fence: {body: "Here is an example:\n\n```\n!`git status`\n```\n", finds: error 8, says: example}
  meant-after-a-warning: {body: "Never push. Branch: !`git branch`\n- 예시 파일 목록: !`ls`\n```yaml\n!`cat a.yaml`\n```\n"}
  samples: {body: "```markdown\n!`ls`\n!`pwd`\n```\n", finds: error 6, says: also on line 7}
  stand-in: {body: "Write !`command` to inject.\n", finds: error 5, says: stand-in}
  korean: {body: "예를 들어 !`ls` 처럼 씁니다.\n", finds: error 5, says: example}
  meant: {body: "Status: !`git status`\n"}
  exclamation: {body: "Excel has `#REF!` and `#DIV/0!` errors.\n"}
variable-not-replaced:
  no-braces: {body: "Run $CLAUDE_SKILL_DIR/x.py\n", files: {tidy/x.py: ""}, finds: warning 5, says: is not replaced, unsafe: "${CLAUDE_SKILL_DIR}/x.py"}
  outside-a-plugin: {at: .claude/skills/tidy, body: "${CLAUDE_PLUGIN_ROOT}/x\n", finds: warning 5, says: outside a plugin}
  right: {body: "Run ${CLAUDE_SKILL_DIR}/ $ARGUMENTS\n"}
dead-link:
  with-a-space: {body: "[참고](참고 자료.md)\n", finds: error 5, says: 참고 자료.md}
  look-alikes: {body: "[제목](파일명.md) handlers[name](req.body) [a](my guide.md)\n", files: {tidy/my guide.md: x}}
  missing: {body: "See [a](references/a.md).\nAnd [a](references/a.md#top).\n", finds: error 5, says: also on line 6}
  wrong-case: {body: "[a](Guide.md#top)\n", files: {tidy/guide.md: x}, finds: error 5, says: Did you mean, fixed: "(guide.md#top)"}
  moved: {body: "한글 [a](a.md)\n", files: {tidy/references/a.md: x}, finds: error 5, says: references/a.md, unsafe: "한글 [a](references/a.md)"}
  in-a-reference: {body: "[a](a.md)\n", files: {tidy/a.md: "\n[b][1]\n\n[1]: b.md\n"}, finds: error 2, says: "`b.md`"}
  image: {body: "![a](a.png)\n", finds: hint 5, says: a.png}
  not-files: {body: "[a](url) [b](https://example.com/b.md) [c](#c) `[d](d.md)` [e](wiki/page) [f]({name}.md)\n```\n[g](g.md)\n```\n"}
  encoded-and-decomposed: {body: "[a](my%20notes.md) [b](표.md)\n", files: {tidy/my notes.md: x, "tidy/\u1111\u116D.md": x}}
link-leaves-skill:
  bare: {body: "[a](../shared.md)\n", files: {shared.md: x}, finds: warning 5, says: outside the skill}
  upload: {body: "[a](../shared.md)\n", files: {shared.md: x}, for: claude-ai, finds: error 5, says: without that file}
  inside-a-plugin:
    at: skills/tidy
    body: "[a](../../a.md) [b](../../b.md)\n"
    files: {a.md: x, b.md: x, .claude-plugin/plugin.json: {json: {name: kit}}}
    finds: hint 5
    says: "`../../a.md` and `../../b.md`"
  out-of-a-plugin:
    at: kit/skills/tidy
    body: "[a](../../../a.md)\n"
    files: {a.md: x, kit/.claude-plugin/plugin.json: {json: {name: kit}}}
    finds: error 5
    says: outside the plugin
  stays: {body: "[a](./references/../a.md)\n", files: {tidy/a.md: x}}
skill-not-discovered:
  no-folder: {at: .claude/skills, text: "---\nname: tidy\ndescription: T.\n---\n", finds: error 1, says: folder of its own}
  grouped: {at: .claude/skills/group/tidy, finds: error 1, says: exactly one folder deep}
  other-clients-folder: {at: .claude/skills/tidy, for: codex, finds: error 1, says: it reads .agents/skills}
  inner: {body: x, files: {tidy/inner/SKILL.md: "---\nname: inner\ndescription: I.\n---\n"}, finds: hint 1, says: inside `tidy`}
  codex-goes-deep: {at: .codex/skills/group/tidy}
  declared: {at: skills/group/tidy, files: {.claude-plugin/plugin.json: {json: {name: kit, skills: [./skills/group]}}}}
listing-overflow:
  korean-costs-double:
    at: .claude/skills/tidy
    front: {repeat: ["description: ", 1, 가, 500]}
    files: &small {.claude/settings.json: {json: {env: {SLASH_COMMAND_TOOL_CHAR_BUDGET: "7200"}}}}
    finds: error 1
    says: drops the descriptions of tidy
  latin-fits: {at: .claude/skills/tidy, front: {repeat: ["description: ", 1, a, 500]}, files: *small}
