package conninfo

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// CheckArguments returns an error if a command asks for more protection than k gives the
// upstream. The command's libpq would drop that demand, because it connects to a Unix socket.
func (k Keywords) CheckArguments(command []string) error {
	for _, word := range withScripts(command) {
		asked := keywordsIn(word)
		if asked["host"] != "" || asked["hostaddr"] != "" {
			continue // This connection goes around pgpress, and libpq sees to its TLS.
		}
		for _, keyword := range protections {
			if !k.lacks(asked, keyword) {
				continue
			}
			if rule := rules[keyword]; rule.refusedBy&Run != 0 {
				return fmt.Errorf("the command's %s cannot be met: %s", asked.quote(keyword), rule.why)
			}
			return fmt.Errorf("the command's %s would have no effect, because pgpress makes the connection: "+
				"put it in --upstream, or in the CONNINFO of measure", asked.quote(keyword))
		}
	}
	return nil
}

// protections are the keywords that guard the way to the server.
var protections = []string{
	"sslmode", "sslrootcert", "sslcert", "sslkey", "sslcertmode", "sslcrl", "sslcrldir", "sslnegotiation",
	"ssl_min_protocol_version", "channel_binding", "gssencmode", "requirepeer",
}

// lacks reports whether k gives less than the keyword asks for.
func (k Keywords) lacks(asked Keywords, keyword string) bool {
	value := asked[keyword]
	switch {
	case value == "" || value == k.Get(keyword):
		return false
	case keyword == "sslmode":
		modes := rules[keyword].choices // from the weakest
		return demandsTLS(value) && slices.Index(modes, value) > slices.Index(modes, k.askedMode())
	case keyword == "sslnegotiation":
		return value == "direct"
	case keyword == "ssl_min_protocol_version":
		oldest, _, _ := k.tlsVersions() // The connection reports a bad value.
		return tlsVersions[strings.ToLower(value)] > oldest
	}
	return asked.asksForSomething(keyword)
}

// optionName matches what stands before the value in -dVALUE, --dbname=VALUE and NAME=VALUE.
var optionName = regexp.MustCompile(`^(-[a-zA-Z]*?d|--[\w-]+=|[A-Z_]+=)`)

// keywordsIn reads a word as a connection string with its service, or as one of libpq's
// variables in the form that env takes. Any other word, such as SQL, has no keywords.
func keywordsIn(word string) Keywords {
	name := optionName.FindString(word)
	text := strings.TrimSpace(word[len(name):])
	if name == "PGREQUIRESSL=" {
		text = "requiressl=" + text
	}
	for keyword, rule := range rules {
		if rule.variable != "" && name == rule.variable+"=" {
			text = keyword + "='" + escapeValue(text) + "'"
		}
	}
	parse := parsePairs
	if urlForm.MatchString(text) {
		parse = parseURL
	}
	asked, _ := parse(text) // The command reports what is wrong with its arguments.
	if asked["service"] != "" {
		_ = asked.addService()
	}
	return asked
}

var (
	shells       = []string{"sh", "bash", "dash", "ksh", "zsh"}
	scriptOption = regexp.MustCompile(`^-[a-z]*c$`)
	scriptWord   = regexp.MustCompile(`(?s)(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\;&|()<>])+`)
	quoting      = regexp.MustCompile(`(?s)'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)`)
)

// withScripts returns a command's words, and those of a script that it gives to a shell with -c.
func withScripts(command []string) []string {
	words := slices.Clone(command)
	hasShell := false
	for i := 1; i < len(words); i++ {
		hasShell = hasShell || slices.Contains(shells, filepath.Base(words[i-1]))
		if hasShell && scriptOption.MatchString(words[i-1]) {
			hasShell = false
			for _, word := range scriptWord.FindAllString(words[i], -1) {
				words = append(words, quoting.ReplaceAllString(word, "$1$2$3"))
			}
		}
	}
	return words
}
