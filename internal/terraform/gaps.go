package terraform

import (
	"regexp"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
)

func (r *root) gaps(config *eval.Config) []model.Gap {
	var gaps []model.Gap
	for _, call := range config.Missing {
		gap := r.gapAt(call)
		gap.Suspect = catalog.SuggestsPool(call.Name, call.Source, call.Inputs)
		if call.Local {
			gap.Kind = model.GapMissingDirectory
		}
		gaps = append(gaps, gap)
	}
	for _, instance := range config.Instances {
		if provider := catalog.OtherProvider(instance.Type); provider != "" {
			gaps = append(gaps, model.Gap{
				Address: instance.Address, Root: r.dir, Place: eval.PlaceOf(instance.Range()), SourceLine: r.loader.Line(instance.Range()),
				Kind: model.GapOtherProvider, Detail: provider, Silences: instance.Silences(instance.Block),
			})
		}
	}
	return gaps
}

func (r *root) gapAt(call eval.Call) model.Gap {
	gap := model.Gap{
		Address: call.Address, Root: r.dir, Place: eval.PlaceOf(call.Range),
		Kind: model.GapNotInstalled, Detail: redact(call.Source), Silences: call.Silences,
	}
	// A block on one line would show its source, credentials and all.
	if line := r.loader.Line(call.Range); !strings.Contains(line, "=") {
		gap.SourceLine = line
	}
	return gap
}

var (
	sourceLogin = regexp.MustCompile(`://[^/]*@`)
	sourceRef   = regexp.MustCompile(`(?:^|&)(ref=[^&]*)`)
)

// redact drops the credentials that a module's source may carry.
func redact(source string) string {
	if source == "" {
		return ""
	}
	source, query, _ := strings.Cut(source, "?")
	if match := sourceRef.FindStringSubmatch(query); match != nil {
		source += "?" + match[1]
	}
	return sourceLogin.ReplaceAllString(source, "://")
}
