package conninfo

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// libpq18 is what PQconndefaults lists in PostgreSQL 18, as keyword:variable=default.
const libpq18 = `service:PGSERVICE user:PGUSER password:PGPASSWORD passfile:PGPASSFILE channel_binding:PGCHANNELBINDING=prefer
	connect_timeout:PGCONNECT_TIMEOUT dbname:PGDATABASE host:PGHOST hostaddr:PGHOSTADDR port:PGPORT=5432
	client_encoding:PGCLIENTENCODING options:PGOPTIONS application_name:PGAPPNAME fallback_application_name
	keepalives keepalives_idle keepalives_interval keepalives_count tcp_user_timeout sslmode:PGSSLMODE=prefer
	sslnegotiation:PGSSLNEGOTIATION=postgres sslcompression:PGSSLCOMPRESSION=0 sslcert:PGSSLCERT sslkey:PGSSLKEY
	sslcertmode:PGSSLCERTMODE sslpassword sslrootcert:PGSSLROOTCERT sslcrl:PGSSLCRL sslcrldir:PGSSLCRLDIR sslsni:PGSSLSNI=1
	requirepeer:PGREQUIREPEER require_auth:PGREQUIREAUTH min_protocol_version:PGMINPROTOCOLVERSION
	max_protocol_version:PGMAXPROTOCOLVERSION ssl_min_protocol_version:PGSSLMINPROTOCOLVERSION=TLSv1.2
	ssl_max_protocol_version:PGSSLMAXPROTOCOLVERSION gssencmode:PGGSSENCMODE=prefer krbsrvname:PGKRBSRVNAME=postgres
	gsslib:PGGSSLIB gssdelegation:PGGSSDELEGATION=0 replication target_session_attrs:PGTARGETSESSIONATTRS=any
	load_balance_hosts:PGLOADBALANCEHOSTS=disable scram_client_key scram_server_key oauth_issuer oauth_client_id
	oauth_client_secret oauth_scope sslkeylogfile`

var commands = []Command{Serve, Connect, Run, Measure}

func TestEveryKeywordOfLibpqHasARule(t *testing.T) {
	setUp(t, nil)
	for _, entry := range strings.Fields(libpq18) {
		names, byDefault, _ := strings.Cut(entry, "=")
		keyword, variable, _ := strings.Cut(names, ":")
		if rule, known := rules[keyword]; !known || variable != "" && rule.variable != variable {
			t.Errorf("%s has the rule %+v", names, rule)
		}
		for _, command := range commands {
			if got := handling(keyword+"="+byDefault, command); got != "used" {
				t.Errorf("libpq's default for %s, in command %d: %s", keyword, command, got)
			}
		}
	}
}

// handling says what a command does with a connection string.
func handling(text string, command Command) string {
	info, err := Parse(text)
	switch {
	case err != nil:
		return "invalid"
	case info.Keywords.Check(command) != nil:
		return "refused"
	case info.Keywords.Ignored(command) != nil:
		return "ignored"
	}
	return "used"
}

func TestEverySourceOfAKeywordIsHandledAlike(t *testing.T) {
	// The outcomes are those of serve, connect, run and measure.
	for setting, want := range map[string]string{
		"connect_timeout=-1":           "used used used used",
		"load_balance_hosts=random":    "used used used used",
		"keepalives=0":                 "used used used used",
		"client_encoding=auto":         "ignored ignored used used",
		"password=secret":              "ignored ignored used used",
		"compression=lz4":              "ignored used used ignored",
		"gssdelegation=1":              "ignored ignored used ignored",
		"oauth_client_secret=secret":   "ignored ignored ignored ignored",
		"replication=database":         "ignored ignored used refused",
		"channel_binding=require":      "refused refused refused used",
		"require_auth=!password,!md5":  "used used used used",
		"require_auth=md5,!password":   "invalid invalid invalid invalid",
		"require_auth=scram":           "invalid invalid invalid invalid",
		"target_session_attrs=primary": "refused refused used used",
		"min_protocol_version=3.2":     "refused refused used used",
		"sslcertmode=require":          "refused refused refused used",
		"search_path=public":           "refused refused refused used",
		"oauth_client_secrt=secret":    "refused refused refused refused",
		"pasword=secret":               "refused refused refused refused",
		"gssencmode=require":           "refused refused refused refused",
		"sslnegotiation=Direct":        "invalid invalid invalid invalid",
		"load_balance_hosts=yes":       "invalid invalid invalid invalid",
		"connect_timeout=2s":           "invalid invalid invalid invalid",
		"keepalives_count=many":        "invalid invalid invalid invalid",
	} {
		t.Run(setting, func(t *testing.T) {
			setUp(t, map[string]string{".pg_service.conf": "[shop]\n" + setting})
			check := func(text string) {
				var got []string
				for _, command := range commands {
					got = append(got, handling(text, command))
				}
				if !slices.Equal(got, strings.Fields(want)) {
					t.Errorf("%q gives %s, want %s", text, got, want)
				}
			}
			check(setting)
			check("postgres://?" + setting)
			check("service=shop")
			keyword, value, _ := strings.Cut(setting, "=")
			if variable := rules[keyword].variable; variable != "" {
				t.Setenv(variable, value)
				want = strings.ReplaceAll(want, "ignored", "used") // A variable draws no warning.
				check("")
			}
		})
	}
}

func TestVariablesConcernOnlyTheLogin(t *testing.T) {
	setUp(t, nil, "PGGSSENCMODE=require")
	info, err := Parse(fmt.Sprint("host=db user=alice fallback_application_name=report gssencmode=disable sslcertmode=allow ",
		"sslmode=verify-full sslrootcert=", pgtest.SelfSigned(t).CertFile))
	pgtest.Check(t, err)
	want := map[string]string{"PGUSER": "alice", "PGAPPNAME": "report", "PGGSSENCMODE": "disable"}
	if got := info.Keywords.Variables(); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLoadBalanceHosts(t *testing.T) {
	setUp(t, nil)
	for mode, want := range map[string]int{"disable": 1, "random": 2} {
		info, err := Parse("host=a,b load_balance_hosts=" + mode)
		pgtest.Check(t, err)
		orders := map[string]bool{}
		for range 100 {
			hosts := info.InOrder(info.Hosts)
			orders[hosts[0].Name+hosts[1].Name] = true
		}
		if len(orders) != want || !orders["ab"] {
			t.Errorf("%s gives the orders %v", mode, orders)
		}
	}
}
