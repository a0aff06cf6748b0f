package conninfo

// A Command is one of pgpress's commands, or a set of them.
type Command uint8

// The commands that read a connection string.
const (
	Serve Command = 1 << iota
	Connect
	Run
	Measure

	// proxies never log in: each of their clients does so for itself.
	proxies     = Serve | Connect
	allCommands = proxies | Run | Measure
)

// A rule says what becomes of a keyword. Each command uses the keyword, unless
// it is among those that ignore it with a warning, or those that refuse it.
type rule struct {
	variable string   // the environment variable that gives the default
	choices  []string // the valid values, if they are few
	integer  bool     // the value must be one

	ignoredBy, refusedBy Command
	why                  string   // the reason for a refusal
	neutral              []string // values that ask for nothing, so are neither ignored nor refused
	exported             bool     // run gives the value to its command, in the variable
}

// login is the rule for a keyword that concerns whoever logs in.
func login(variable string, choices ...string) rule {
	return rule{variable: variable, choices: choices, ignoredBy: proxies, exported: true}
}

const (
	noRevocation = "pgpress reads no revocation list"
	clientsLogIn = "each client logs in by itself, so give it to the clients"
)

var protocolVersions = []string{"3.0", "3.2", "latest"}

// rules has every keyword of libpq 18, and then those that pgpress adds.
var rules = map[string]rule{
	// Where to connect.
	"service":            {variable: "PGSERVICE"},
	"host":               {variable: "PGHOST"},
	"hostaddr":           {variable: "PGHOSTADDR"},
	"port":               {variable: "PGPORT"},
	"load_balance_hosts": {variable: "PGLOADBALANCEHOSTS", choices: []string{"disable", "random"}, exported: true},

	// The socket.
	"connect_timeout":     {variable: "PGCONNECT_TIMEOUT", integer: true},
	"keepalives":          {integer: true},
	"keepalives_idle":     {integer: true},
	"keepalives_interval": {integer: true},
	"keepalives_count":    {integer: true},
	"tcp_user_timeout":    {integer: true, ignoredBy: lackUserTimeout, neutral: []string{"0"}},
	"requirepeer":         {variable: "PGREQUIREPEER", refusedBy: allCommands, why: "pgpress does not check who owns a socket"},

	// Encryption.
	"sslmode":                  {variable: "PGSSLMODE", choices: []string{"disable", "allow", "prefer", "require", "verify-ca", "verify-full"}},
	"sslnegotiation":           {variable: "PGSSLNEGOTIATION", choices: []string{"postgres", "direct"}},
	"sslrootcert":              {variable: "PGSSLROOTCERT"},
	"sslcert":                  {variable: "PGSSLCERT"},
	"sslkey":                   {variable: "PGSSLKEY"},
	"sslpassword":              {variable: "PGSSLPASSWORD"},
	"sslsni":                   {variable: "PGSSLSNI"},
	"ssl_min_protocol_version": {variable: "PGSSLMINPROTOCOLVERSION"},
	"ssl_max_protocol_version": {variable: "PGSSLMAXPROTOCOLVERSION"},
	"sslcompression":           {variable: "PGSSLCOMPRESSION", ignoredBy: allCommands, neutral: []string{"0"}},
	"sslkeylogfile":            {ignoredBy: allCommands},
	"sslcrl":                   {variable: "PGSSLCRL", refusedBy: allCommands, why: noRevocation},
	"sslcrldir":                {variable: "PGSSLCRLDIR", refusedBy: allCommands, why: noRevocation},
	"sslcertmode": {
		variable: "PGSSLCERTMODE", choices: []string{"disable", "allow", "require"}, neutral: []string{"disable", "allow"},
		refusedBy: proxies | Run, why: "a proxy does not check that the server asked for its certificate",
	},
	"gssencmode": {
		variable: "PGGSSENCMODE", choices: []string{"disable", "prefer", "require"}, neutral: []string{"disable", "prefer"},
		refusedBy: allCommands, why: "pgpress encrypts with TLS only",
	},

	// The login.
	"user":                      login("PGUSER"),
	"dbname":                    login("PGDATABASE"),
	"password":                  login("PGPASSWORD"),
	"passfile":                  login("PGPASSFILE"),
	"require_auth":              {variable: "PGREQUIREAUTH", exported: true},
	"options":                   login("PGOPTIONS"),
	"client_encoding":           login("PGCLIENTENCODING"),
	"application_name":          login("PGAPPNAME"),
	"max_protocol_version":      login("PGMAXPROTOCOLVERSION", protocolVersions...),
	"fallback_application_name": {ignoredBy: proxies},
	"min_protocol_version": {
		variable: "PGMINPROTOCOLVERSION", choices: protocolVersions, neutral: []string{"3.0"},
		exported: true, refusedBy: proxies, why: clientsLogIn,
	},
	"target_session_attrs": {
		variable: "PGTARGETSESSIONATTRS", neutral: []string{"any", "prefer-standby"},
		exported: true, refusedBy: proxies, why: clientsLogIn,
		choices: []string{"any", "read-write", "read-only", "primary", "standby", "prefer-standby"},
	},
	"channel_binding": {
		variable: "PGCHANNELBINDING", choices: []string{"disable", "prefer", "require"}, neutral: []string{"disable", "prefer"},
		exported: true, refusedBy: proxies | Run, why: "the client logs in, but pgpress holds the TLS connection; use sslmode=verify-full",
	},
	"replication": {
		ignoredBy: proxies, neutral: []string{"0", "off", "false", "no"},
		refusedBy: Measure, why: "measure needs an ordinary session",
	},

	// Ways to log in that measure lacks. Those with no variable cannot reach run's command.
	"krbsrvname":          {variable: "PGKRBSRVNAME", exported: true, ignoredBy: proxies | Measure, neutral: []string{"postgres"}},
	"gsslib":              {variable: "PGGSSLIB", exported: true, ignoredBy: proxies | Measure},
	"gssdelegation":       {variable: "PGGSSDELEGATION", exported: true, ignoredBy: proxies | Measure, neutral: []string{"0"}},
	"scram_client_key":    {ignoredBy: allCommands},
	"scram_server_key":    {ignoredBy: allCommands},
	"oauth_issuer":        {ignoredBy: allCommands},
	"oauth_client_id":     {ignoredBy: allCommands},
	"oauth_client_secret": {ignoredBy: allCommands},
	"oauth_scope":         {ignoredBy: allCommands},

	// libpq has only variables for these.
	"servicefile": {variable: "PGSERVICEFILE", exported: true},
	"timezone":    login("PGTZ"),
	"datestyle":   login("PGDATESTYLE"),
	"geqo":        login("PGGEQO"),

	// pgx has this one.
	"krbspn": {ignoredBy: allCommands},

	// One end of ssh gives this one to the other.
	clientTLS: {},

	// The offer of compression.
	"compression":          {ignoredBy: Serve | Measure},
	"compression_level":    {ignoredBy: Serve | Measure},
	"compression_format":   {ignoredBy: Serve | Measure},
	"compression_columns":  {ignoredBy: Serve | Measure},
	"compression_adaptive": {ignoredBy: Serve | Measure},
	"compression_repeats":  {ignoredBy: Serve | Measure},
	"compression_scope":    {ignoredBy: Serve | Measure},
}
