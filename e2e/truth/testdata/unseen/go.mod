module unseen

go 1.26.0

require (
	github.com/fatih/structtag v1.2.0
	github.com/gobwas/glob v0.2.3
	github.com/hashicorp/go-version v1.9.0
	github.com/hashicorp/hcl v1.0.0
	github.com/hexops/gotextdiff v1.0.3
	github.com/pelletier/go-toml/v2 v2.4.3
	gopkg.in/ini.v1 v1.67.0
)

require github.com/stretchr/testify v1.12.1 // indirect
