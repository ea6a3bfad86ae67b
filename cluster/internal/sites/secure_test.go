package sites

import (
	"testing"

	"go.temporal.io/sdk/contrib/envconfig"
)

// Nothing is dialled: only the options are looked at.
func TestOnlyLoopbackTalksInPlainTextUnlessThatIsAskedFor(t *testing.T) {
	t.Setenv("TEMPORAL_CONFIG_FILE", t.TempDir()+"/none.toml")
	for _, c := range []struct {
		address, setting string
		wantTLS          bool
	}{
		{"", "", false}, {"localhost:7233", "", false}, {"127.0.0.2:7233", "", false}, {"[::1]:7233", "", false},
		{"localhost:7233", "true", true},
		{"temporal.example:7233", "", true}, {"localhost.example:7233", "", true}, {"192.0.2.1:7233", "", true},
		{"dns:///temporal.example", "", true}, {"temporal.example:7233", "false", false},
	} {
		t.Setenv("TEMPORAL_ADDRESS", c.address)
		t.Setenv("TEMPORAL_TLS", c.setting)
		options, err := envconfig.LoadDefaultClientOptions()
		if secure(&options); err != nil || (options.ConnectionOptions.TLS != nil) != c.wantTLS {
			t.Errorf("%+v gives %v and %v", c, options.ConnectionOptions.TLS, err)
		}
	}
}
