package cloudkit_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

func TestSendStopsEveryWriteThatCouldShrinkAZone(t *testing.T) {
	zones := []model.Zone{{Desired: model.Known(4)}, {Desired: model.Known(2)}}
	pool := model.Pool{Name: "workers", Size: model.Size{Desired: model.Known(6)}, Zones: zones}
	doubted, unknown := pool, pool
	doubted.SizeDoubt, unknown.Desired = "a permission is missing", model.Count{}
	for name, c := range map[string]struct {
		pool  model.Pool
		write model.Write
		want  transport.Class
	}{
		"growth":            {pool, model.Write{Desired: model.Known(8)}, ""},
		"an allowed shrink": {pool, model.Write{Desired: model.Known(2), AllowShrink: true}, ""},
		"a smaller total":   {pool, model.Write{Desired: model.Known(4)}, transport.Conflict},
		"levelled zones":    {pool, model.Write{Desired: model.Known(6)}, transport.Conflict},
		"a low maximum":     {pool, model.Write{Bounds: model.Bounds{Set: true, Max: 4}}, transport.Conflict},
		"a size in doubt":   {doubted, model.Write{AllowShrink: true}, transport.Denied},
		"a size not known":  {unknown, model.Write{}, transport.Denied},
		"a read-only pool":  {model.Pool{ReadOnly: "it is managed"}, model.Write{}, transport.Unsupported},
	} {
		sent := false
		plan := cloudkit.Planner(func(model.Pool, model.Write) (cloudkit.Request, error) {
			return cloudkit.Request{Send: func(context.Context) error { sent = true; return nil }}, nil
		})
		c.write.Kind = model.WriteSize
		if err := plan.Send(t.Context(), c.pool, c.write, true); transport.ClassOf(err) != c.want || sent != (c.want == "") {
			t.Errorf("%s: got %v, sent: %t; want class %q", name, err, sent, c.want)
		}
	}
}

func TestATokenIsKeptUntilItNearlyExpiresOrIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fetches := 0
		tokens := cloudkit.Tokens{Fetch: func(context.Context) (cloudkit.Token, error) {
			fetches++
			return cloudkit.Token{Value: "token", Expires: time.Now().Add(15 * time.Minute)}, nil
		}}
		for i, step := range []struct {
			after   time.Duration
			refused bool
			want    int
		}{{0, false, 1}, {13 * time.Minute, false, 1}, {90 * time.Second, false, 2}, {time.Minute, true, 3}} {
			time.Sleep(step.after)
			if _, err := tokens.Get(t.Context(), step.refused); err != nil || fetches != step.want {
				t.Errorf("step %d: %d fetches and error %v, want %d", i, fetches, err, step.want)
			}
		}
	})
}

func TestASecretPastedInPlaceOfAVariablesNameIsNotShown(t *testing.T) {
	env := clouds.Env{Getenv: func(string) string { return "" }}
	for name, shown := range map[string]bool{"IONOS_PROD_TOKEN": true, "eyJhbGciOi.pasted": false} {
		if _, err := env.NamedSecret("tokenEnv", name); strings.Contains(err.Error(), name) != shown {
			t.Errorf("%s: got %q", name, err)
		}
	}
}

func TestACloudsKubeconfigReadsNoFileOfThisMachine(t *testing.T) {
	const text = `{"current-context":"c","contexts":[{"name":"c","context":{"cluster":"c","user":"u"}}],
		"clusters":[{"name":"c","cluster":{"server":"https://cluster.invalid","certificate-authority":"cache.go"}}],
		"users":[{"name":"u","user":{"tokenFile":"cache.go"}}]}`
	issued, err := cloudkit.ParseKubeconfig([]byte(text), nil)
	if err != nil || issued.Address != "https://cluster.invalid" || issued.CA != nil || issued.Bearer != "" {
		t.Errorf("got %+v, %v", issued, err)
	}
}

func TestASilentCatalogDelaysOnePollAndNotEachPool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var catalog cloudkit.Catalog[string, string]
		silent := cloudkit.Lookup[string, string]{Fetch: func(ctx context.Context) (string, error) {
			<-ctx.Done()
			return "", ctx.Err()
		}}
		start := time.Now()
		for range 100 {
			catalog.GetBestEffort(t.Context(), silent)
		}
		if took := time.Since(start); took != 3*time.Second {
			t.Errorf("100 glances took %s", took)
		}
		answering := cloudkit.Lookup[string, string]{Fetch: func(context.Context) (string, error) { return "1.33", nil }}
		if got, err := catalog.Get(t.Context(), answering); got != "1.33" || catalog.GetBestEffort(t.Context(), silent) != got {
			t.Errorf("once it answers: got %q, %v", got, err)
		}
	})
}

func TestOutOfSupportIsNeverGuessed(t *testing.T) {
	supported := []model.Version{"1.32.9", "1.31.2"}
	for version, want := range map[model.Version]bool{"1.30.9": true, "1.31.0": false, "1.40": false, "": false} {
		if got := cloudkit.OutOfSupport(version, supported); got != want || cloudkit.OutOfSupport(version, nil) {
			t.Errorf("%q: got %t, want %t, and false without a list", version, got, want)
		}
	}
}
