package conninfo

import "testing"

func TestListenAddress(t *testing.T) {
	for text, want := range map[string]string{
		"": "127.0.0.1:7", "6000": "127.0.0.1:6000", "localhost": "localhost:7", "::1": "[::1]:7", "[::1]": "[::1]:7",
		"[::1]:6000": "[::1]:6000", ":6000": ":6000", "*:6000": ":6000", "*": ":7",
	} {
		if network, got, err := ListenAddress(text, 7); err != nil || network != "tcp" || got != want {
			t.Errorf("%q gives %s %q, %v; want %q", text, network, got, err, want)
		}
	}
}
