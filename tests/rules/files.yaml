unreadable-file:
  broken-link: {files: {tidy/SKILL.md: {symlink: gone.md}}, finds: error 1, says: broken symbolic link}
  folder: {files: {tidy/SKILL.md/inner.txt: x}, finds: error 1, says: is a folder}
  regular: {}
unchecked-path:
  loop: {body: x, files: {tidy/again: {symlink: .}}, finds: error 1, says: loops back}
  broken: {body: x, files: {other: {symlink: gone}}, finds: error 1, says: broken symbolic link}
  link-inside-the-skill: {body: x, files: {tidy/a.txt: x, tidy/b.txt: {symlink: a.txt}}}
misnamed-skill-file:
  singular-folder:
    at: .claude/skills/tidy
    files: {.claude/skill/other/SKILL.md: "---\ndescription: O.\n---\n"}
    finds: error 1
    says: .claude/skills/other/SKILL.md
  flat-without-frontmatter: {at: .claude/skills/tidy, files: {.claude/skills/deploy.md: "# Deploy\n"}, finds: warning 1, says: lies flat}
  lower-case:
    at: skills/tidy
    files: {skills/other/skill.md: "---\nname: other\ndescription: O.\n---\n"}
    finds: error 1
    says: Rename it to SKILL.md
  flat:
    at: .claude/skills/tidy
    files: {.claude/skills/other.md: "---\ndescription: O.\n---\n"}
    finds: error 1
    says: other/SKILL.md
  readme: {at: skills/tidy, files: {skills/README.md: "---\ndescription: All skills.\n---\n"}}
linked-skill-file:
  codex: &linked
    files: {store/one.md: "---\nname: tidy\ndescription: Tidies. Use when messy.\n---\n", tidy/SKILL.md: {symlink: ../store/one.md}}
    finds: error 1
    says: "codex: does not load it"
  claude-code: {<<: *linked, for: claude-code, finds: []}
  plain: {}
file-too-large:
  over: {body: {repeat: [x, 1000000]}, finds: error 1, says: "claude-code: does not load it"}
  other-client: {body: {repeat: [x, 1000000]}, for: codex}
not-utf8:
  cp949-body: {files: {tidy/SKILL.md: !!binary LS0tCm5hbWU6IHRpZHkKZGVzY3JpcHRpb246IFQuCi0tLQrBpLiuCg==}, finds: error 5, says: cp949}
  korean: {front: "description: 표를 정리합니다. 표가 어지러울 때 사용하세요."}
byte-order-mark:
  codex:
    text: "\uFEFF---\r\nname: tidy\r\ndescription: T.\r\n---\r\n"
    finds: error 1
    says: "codex: does not load it"
    fixed: "---\r\nname: tidy\r\n"
  tolerated: {text: "\uFEFF---\nname: tidy\ndescription: T.\n---\n", for: claude-code, finds: warning 1, says: BOM, fixed: "---"}
  none: {}
unreadable-reference:
  utf-16: {body: x, files: {tidy/notes.md: !!binary //5hAA==}, finds: warning 1, says: not UTF-8}
  korean: {body: x, files: {tidy/notes.md: 한글}}
