// Package planted makes texts with a secret in each, for tests of redaction.
// Every letter of a secret is a Q or a q, and no other word here but mysql has one.
package planted

import "strings"

// Letter starts the first word of each secret.
const Letter = "Q"

// Shows reports whether any letter of a secret is in a text.
func Shows(text string) bool { return strings.ContainsAny(strings.ReplaceAll(text, "mysql", ""), "Qq") }

// Kept reports whether a text still has the harmless word that some end with.
func Kept(text string) bool { return strings.Contains(text, "harmless") }

// passwords are as people choose them, and paste them without escaping.
var passwords = []string{
	"QqQ7qQq9Qq", "Qq/Qq+Qq=", "Qq7&Qq", "Qq,Qq7", "Qq;Qq7", "Qqqq qqq Qq", "?Qq7", "#Qq;Qq", "Qq@Qq7", "Qq:Qq7", "Qq!$%^*()Qq", "7Qq",
}

// notations can hold any password, for which § stands.
var notations = []string{
	"postgres://app:§@db/shop", "redis://:§@cache:6379", "nats://app:§@broker.internal:5672/ harmless", "app:§@tcp(db:3306)/shop",
	`Get "https://app:§@api.example.com/v1": EOF`, "DB_PASSWORD=§", "export API_SECRET='§'", "A=1\nDB_PASS=§\nB=harmless",
	"host=db password=§ user=harmless", "Server=db;Pwd=§;Database=harmless", "user=ann&password=§&next=harmless",
	`level=warn password="§" msg=harmless`, "password = \"§\"\nname = \"harmless\"", "db.password=§\r\nhost=harmless",
	"password: §\nhost: harmless", "users:\n- password: §\n- name: harmless", "spring.db.password: §\n",
	"db:\n  password: |\n    §\n    §\n  host: harmless", "password: >-\n  §\nhost: harmless", "tokens:\n- §\n- §\nhost: harmless",
	"secrets:\n  a: §\n  b:\n    c: §\nhost: harmless", "env:\n- name: DB_PASSWORD\n  value: §\n- name: harmless",
	`{"password":"§","a":"harmless"}`, `{"credentials":{"a":{"b":1},"c":"§"},"d":"harmless"}`, `{"passwords":["a]","§"],"d":"harmless"}`,
	"{\n  \"apiKey\":\n    \"§\"\n}", `{"body":"{\"secret\":\"§\"}","a":"harmless"}`,
	`[{"name":"DB_PASSWORD","value":"§"},{"name":"A","value":"harmless"}]`,
	`["x-api-key","§"]`, `{'password': '§'}`, "{User:ann Password:§ Role:harmless}", `main.Login{Password:"§", Role:"harmless"}`,
	"map[Password:§ Role:harmless]", "login failed user=ann password: §", "<login><password>§</password><a>harmless</a></login>",
	`<add key="ApiKey" value="§"/>`, "POST / HTTP/1.1\r\nX-Api-Key: §\r\nAccept: harmless\r\n", "curl -H 'X-Auth-Token: §' harmless",
	"ALTER USER ann WITH PASSWORD '§'", "CREATE USER ann IDENTIFIED BY '§'", "*2\r\n$4\r\nAUTH\r\n$9\r\n§\r\n",
	"--b\r\nContent-Disposition: form-data; name=\"password\"\r\n\r\n§\r\n--b--", "tool --password=§ --verbose",
	"https://example.com/login?password=§&next=harmless", `{"Key":"token","Type":15,"String":"§"}`,
}

// tokenNotations hold a token, which has no punctuation.
var tokenNotations = []string{
	"https://§@git.example.com/harmless", "https://b.example.com/o?X-Amz-Expires=60&X-Amz-Signature=§",
	"https://a.example.com/c?sv=1&sig=§&se=harmless",
	"/maps?key=§&z=harmless", "/callback?code=§", "next=%2Fcb%3Faccess_token%3D§", "app:§@db.internal:3306/shop", "STRIPE_KEY=§",
	"AccountName=a;AccountKey=§==", "Authorization: Token §", "sent Bearer § harmless", "Basic §", "bad password § for harmless",
	"mysql -uroot -p§ harmless", "tool --token § harmless", "curl -u ann:§ harmless", "https://hooks.slack.com/services/T0/B0/§",
	"redis-cli -h cache -a § harmless", "docker login -u ann -p § harmless",
	"sk_test_§", "SG.§.§", "ghp_§", "xoxb-1-§", "glpat-§", "AIza§", "sk-§", "hvs.§", "npm_§", "eyJ§.§.§", "$2a$10$§",
	"-----BEGIN PRIVATE KEY-----\n§\n§\n-----END PRIVATE KEY-----\nharmless",
}

// Texts returns each notation with each secret that it can hold.
func Texts() (texts []string) {
	for _, notation := range notations {
		for _, password := range passwords {
			texts = append(texts, strings.ReplaceAll(notation, "§", password))
		}
	}
	for _, notation := range tokenNotations {
		texts = append(texts, strings.ReplaceAll(notation, "§", strings.Repeat("Qq7qQQ", 6)))
	}
	return texts
}
