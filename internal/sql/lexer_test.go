package sql

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// letters stands for each Kind in a picture.
const letters = "+ wq$9sc"

// picture returns a letter for each byte of the pieces of a text.
func picture(l *Lexer, pieces ...string) string {
	var drawn strings.Builder
	for _, piece := range pieces {
		for text := []byte(piece); len(text) > 0; {
			kind, n := l.Next(text)
			drawn.WriteString(strings.Repeat(letters[kind:kind+1], n))
			text = text[n:]
		}
	}
	return drawn.String()
}

func TestTokens(t *testing.T) {
	for text, want := range map[string]string{
		`a1 b$2$ "c""'" $3,é`:          `ww wwww qqqqqq $$+ww`,
		`1 -2.5e-7 .5 0x1F 1_0 a.b`:    `9 +999999 99 9999 999 w+w`,
		`0x1e--'`:                      `9999ccc`,
		`'a''b' 'C:\' x`:               `ssssss sssss w`,
		`E'\'\\' x N'a' u&'\0061' b''`: `sssssss w ssss sssssssss sss`,
		`de'\' x`:                      `wwsss w`,
		"E''\n'\\'a --' b":             `sss ssssssss w`,
		"E'' -- '\n\v'\\'' b":          `sss cccc  ssss w`,
		`E'' - '\' b`:                  `sss + sss w`,
		`$$'$$ $a$ $$ $a $a$ b`:        `sssss sssssssssssss w`,
		`$a$a$ $a$ b`:                  `sssssssss w`,
		`a+/* /* ' */ **/b/*/ */`:      `w+ccccccccccccccwcccccc`,
		"a<--'\rb":                     `w+ccc w`,
	} {
		var l Lexer
		if got := picture(&l, text); got != want || !l.Complete() {
			t.Errorf("complete %v:\n     %s\n got %s\nwant %s", l.Complete(), text, got, want)
		}
	}
	for _, text := range []string{`'a`, `"a`, `/* /* */`, `$a$ $b$`, `$a`, `$a b`, `\d`, `E'\'`} {
		var l Lexer
		if picture(&l, text); l.Complete() {
			t.Errorf("%s counts as complete", text)
		}
	}
}

func TestSettleFindsWhatEverySettingAgreesOn(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{`a 'C:\' b`, `w sssss w`},
		{`a 'it\'s' b`, `w sssssss w`},
		{`a 'it\'s --' b`, `w `},
		{"a E'\x95\\' b", `w sssss w`},
		{"a E'\x95\\', 's --' b", `w `},
		{"a E'\xb1\\\\', '\x95\\' b", `w ssssss+ ssss w`},
		{"\x95\\ $\x83@$'$\x83@$ b", `ww sssssssss w`},
		{`a '\' \ '`, `w sssssss`},
		{`\ '\'`, ``},
	} {
		var first, second Lexer
		picture(&first, c.text)
		certain := second.Settle([]byte(c.text), true)
		if got := picture(&second, c.text[:certain]); got != c.want || !first.Doubtful() {
			t.Errorf("doubtful %v:\n     %s\n got %s\nwant %s", first.Doubtful(), c.text, got, c.want)
		}
	}
}

func randomText(random *rand.Rand) string {
	parts := []string{" ", "\n", "a", "e", "E'", "'", "'", `\`, `"`, "$", "$a$", "1", ".", "-", "--", "/", "*", "/*", "*/", "\x95", "\xb1", "@"}
	var text string
	for range 1 + random.IntN(12) {
		text += parts[random.IntN(len(parts))]
	}
	return text
}

func TestACutChangesOnlyTheOpeningMarkBeforeIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		text := randomText(random)
		whole := Lexer{dialect: dialects[random.IntN(len(dialects))]}
		cut := whole
		want := picture(&whole, text)
		var bytes []string
		for i := range len(text) {
			bytes = append(bytes, text[i:i+1])
		}
		got := picture(&cut, bytes...)
		if strings.Contains(want, "9") {
			continue // a dot or a sign at a cut is a symbol, and what follows may be a word
		}
		for i := range len(text) {
			if got[i] != want[i] && (got[i] == 's' || got[i] == 'c' || !strings.Contains("eE-/$", text[i:i+1])) {
				t.Fatalf("%q in single bytes is %q, want %q", text, got, want)
			}
		}
		if cut.Complete() != whole.Complete() || cut.Doubtful() != whole.Doubtful() {
			t.Fatalf("%q in single bytes leaves %+v, want %+v", text, cut, whole)
		}
	}
}

func TestWithoutDoubtAllSettingsAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 20_000 {
		text := randomText(random)
		var l Lexer
		want := picture(&l, text)
		for _, d := range dialects {
			if got := picture(&Lexer{dialect: d}, text); got != want && !l.Doubtful() {
				t.Fatalf("%q is %q by default and %q under %+v", text, want, got, d)
			}
		}
	}
}
