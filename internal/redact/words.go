package redact

// A Role is what a term says of the name that it is in. A term is one word of
// a name, or neighbouring words run together, so "apikey" covers apiKey,
// API_KEY and X-Api-Key.
type Role uint8

// A name's last word is the last that is not a number.
const (
	Added     Role = iota + 1 // the host's own word: Strong anywhere, whatever follows
	Word                      // Strong anywhere
	Ending                    // a Word that may also end a longer one: PGPASSWORD, csrftoken
	Last                      // Strong as the last word: DB_PASS, but not passCount
	Hint                      // Weak as the last word: Auth, but not AuthMethod
	Key                       // a Hint after any word but a Qualifier: StripeKey, but not Key
	Qualifier                 // makes the Key after it one to look things up by: cacheKey
	Measure                   // as the last word, makes the name one about a secret: tokenCount. Also a Qualifier
)

var vocabulary = map[Role]string{
	Word: `passwords pwd passphrase passcode secrets credential credentials creds jwt bearer authorization
		cookie cookies sessionid sessid jsessionid phpsessid otp totp mnemonic seedphrase
		apikeys accesskey privatekey privatekeys privkey privkeys signingkey encryptionkey sessionkey masterkey
		hmackey secretkey authkey cardnumber creditcard cvv cvc ssn`,
	Ending: `password passwd secret token apikey`,
	Last:   `pass pincode`,
	Hint: `tokens auth authheader authdata authstring authvalue authcode oauth pw psk pin pepper session sessions sid
		csrf xsrf signature sig hmac cred dek kek keymaterial keybytes keydata keypem codeverifier
		recoverycode recoverycodes backupcodes mfacode verificationcode resetcode appkey licensekey`,
	Key: `key keys`,
	Qualifier: `public pub cache cached map sort sorted sorting primary foreign unique partition range shard routing
		route row column col index idx lookup search group bucket object blob file path dir table record entry item
		element elem node tree leaf parent child root hash lock lease mutex queue topic message msg event job task
		idempotency dedup dedupe correlation trace span request req response context ctx conn connection pool
		config setting option field attr attribute label tag annotation header query param prop property meta
		metadata env json yaml string str int kind name id value val data state status error err log metric
		series time date day user tenant customer order product cart issue project page doc document resource
		entity model schema redis etcd s gcs storage store db kv composite natural business translation i locale
		limit limiter rate flag feature start end first last next prev previous min max low high lower upper left
		right old new cur current src dst source target from to by for of with without has is no the a an this that
		same other all any some each missing unknown invalid duplicate dup bad full short base prefix suffix sub raw
		canonical normalized lowercase escaped quoted encoded get set make build gen compute parse format add put
		delete del remove find list hot ctrl alt shift arrow press pressed socket websocket host level caller stack`,
	Measure: `count len length size type ttl timeout expiry enabled policy endpoint
		maxtokens numtokens inputtokens outputtokens totaltokens prompttokens completiontokens`,
}

// errorWords start what follows the colon in "read token: unexpected EOF".
const errorWords = `access already bad cannot can't connection context could couldn't deadline denied dial does empty
	eof error expired failed failure field forbidden get illegal incorrect input internal invalid is malformed mismatch
	missing must no not open operation parse permission post read required revoked rpc timeout too unable unauthorized
	unexpected unknown unsupported value write wrong`
