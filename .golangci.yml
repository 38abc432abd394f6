version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - makezero
    - misspell
    - nilerr
    - nolintlint
    - unconvert
    - unparam
    - usetesting
  exclusions:
    presets: [std-error-handling]
  settings:
    # Imports run one way: provider -> resources -> azure, google -> plan.
    depguard:
      rules:
        planners:
          files: ["**/internal/plan/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/inorder/terraform-provider-inorder/internal/plan
            - github.com/hashicorp/go-version
            - go4.org/netipx
          deny:
            - { pkg: context, desc: planners are pure }
            - { pkg: log, desc: planners are pure }
            - { pkg: net/http, desc: planners are pure }
            - { pkg: os, desc: planners are pure }
        clouds:
          files: ["**/internal/azure/**", "**/internal/google/**", "!$test"]
          deny:
            - { pkg: github.com/hashicorp/terraform-plugin-framework, desc: Terraform's types stay in resources }
            - { pkg: github.com/inorder/terraform-provider-inorder/internal/resources, desc: imports run one way }
            - { pkg: github.com/inorder/terraform-provider-inorder/internal/provider, desc: imports run one way }
        product:
          files:
            - "**/internal/await/**"
            - "**/internal/azure/**"
            - "**/internal/google/**"
            - "**/internal/provider/**"
            - "**/internal/rawjson/**"
            - "**/internal/resources/**"
            - "**/internal/transport/**"
            - "!$test"
          deny:
            - { pkg: github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim, desc: the product has no test mode }
            - { pkg: github.com/inorder/terraform-provider-inorder/internal/testing/sandbox, desc: the product has no test mode }
        simulator:
          files: ["**/internal/testing/cloudsim/**", "!**/internal/testing/cmd/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
