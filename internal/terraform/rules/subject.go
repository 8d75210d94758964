package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// subject is one declared pool with the live pool that it is compared with.
type subject struct {
	d *tfmodel.Declared
	match
	// now is the live pool, else what the state or the plan recorded.
	now tfmodel.Recorded
	// reads is the size that Terraform will read, which is not always the true one.
	reads  model.Count
	frozen bool
	// current means that now was read live or by a plan, not from an old state.
	current bool
	// absent means that the pool is known not to exist yet.
	absent bool
	// fixedSize is a pool of fixed size that the same resource declares, or empty.
	fixedSize string
	findings  []model.Finding
}

func newSubject(d *tfmodel.Declared, found match, complete bool) *subject {
	s := &subject{d: d, match: found}
	switch pool := found.pool; {
	case pool != nil:
		s.now = tfmodel.Recorded{
			Size: sizeWithoutSurge(pool), Min: pool.Min, Max: pool.Max,
			Zones: zonesOf(pool, d), Autoscaling: pool.Autoscaling, Version: pool.Version,
		}
		if d.Behaviour.VersionOfCluster {
			s.now.Version = cmp.Or(pool.Cluster.Version, pool.Version)
		}
		s.reads, s.frozen, s.current = pool.TerraformCount, pool.Frozen, true
	case d.Recorded != nil:
		s.now, s.current = *d.Recorded, d.Evidence == model.EvidencePlan
	default:
		named := d.Name != "" || (d.Prefix != "" && !d.PrefixGuessed)
		s.absent = d.Fate == tfmodel.FateCreated || (complete && named && len(found.rivals) == 0)
	}
	s.reads = cmp.Or(s.reads, s.now.Size)
	return s
}

// sizeWithoutSurge leaves out the nodes that a running roll has added. The cloud
// tells only the most that it may have, so the frozen size and the minimum count too.
func sizeWithoutSurge(pool *model.Pool) model.Count {
	size := cmp.Or(pool.Desired, pool.Live)
	n, known := size.Get()
	if !known || pool.Surge == 0 {
		return size
	}
	return model.Known(min(n, max(n-pool.Surge, pool.FrozenSize, pool.Min.Or(0))))
}

func (s *subject) judge() []model.Finding {
	s.ignoreIneffective()
	if !s.poolReplaced() {
		s.countResets()
		s.zonesRemoved()
		s.boundsExcludeSize()
		s.boundsChange()
		s.versionBehind()
		s.workersAllAtOnce()
		s.mayBeReplaced()
		s.unreadable()
	}
	s.startsEmpty()
	return s.findings
}

// judgeWholeCluster reports a changed cluster once for each of its live pools, or else by itself.
func judgeWholeCluster(d *tfmodel.Declared, fleet Fleet) []model.Finding {
	var matches []match
	for i := range fleet.Pools {
		pool := &fleet.Pools[i]
		if pool.Cloud == d.Cloud && strings.EqualFold(pool.Cluster.Name, d.ClusterName) && !inOtherPlace(d.Region, d.Project, pool) {
			matches = append(matches, match{pool: pool})
		}
	}
	if len(matches) == 0 {
		matches = []match{{}}
	}
	var findings []model.Finding
	for _, found := range matches {
		s := newSubject(d, found, false)
		if !s.poolReplaced() {
			s.mayBeReplaced()
		}
		findings = append(findings, s.findings...)
	}
	return findings
}

// add completes a finding with the pool, and lowers a severity that the evidence does not support.
func (s *subject) add(at tfmodel.Setting, f model.Finding) {
	d := s.d
	f.Address, f.Root, f.Environment = d.Address, d.Root, d.Environment
	f.Place, f.SourceLine = at.Place, at.SourceLine
	if at.File == "" {
		f.Place, f.SourceLine = d.Place, d.SourceLine
	}
	if at.Entry != nil && f.Edit == nil {
		f.Place, f.SourceLine = at.Origin, at.Entry.SourceLine
	}
	if !f.From.IsKnown() || !f.To.IsKnown() {
		f.From, f.To = model.Count{}, model.Count{}
	}
	if d.Secret {
		f.From, f.To, f.SourceLine, f.Sizes = model.Count{}, model.Count{}, "", ""
		f.Message, f.Fix = lowerFirst(Summaries[f.Rule])+" (the figures are sensitive, and left out)", ""
		if f.Edit != nil {
			f.Fix = s.ignoreLines(f.Edit.Add)
		}
	}
	if s.pool != nil {
		f.Pool, f.PoolID, f.Assumed = s.pool.Ref, s.pool.ID, s.assumed
	}
	if s.assumed {
		f.Message += "; the match to " + s.pool.Ref + " is assumed from its name"
	}
	certain := s.current || f.Rule == PoolReplaced
	f.Shrinks = f.Shrinks && certain
	if f.Severity == model.SeverityError && (s.assumed || !certain) {
		f.Severity = model.SeverityWarning
	}
	if f.Severity == model.SeverityError && d.Provisional != "" {
		f.Severity, f.Shrinks = model.SeverityWarning, f.Shrinks && !d.Library
		f.Message += "; but " + d.Provisional
	}
	if f.Rule == Unresolved && d.Library {
		// Only a caller could give it values.
		f.Severity = model.SeverityInfo
	}
	f.Silenced = silencedBy(d.Silences, f.Rule)
	s.findings = append(s.findings, f)
}

func lowerFirst(text string) string { return strings.ToLower(text[:1]) + text[1:] }

func (s *subject) has(rule model.Rule) bool {
	return slices.ContainsFunc(s.findings, func(f model.Finding) bool { return f.Rule == rule })
}

func errorIf(bad bool) model.Severity {
	if bad {
		return model.SeverityError
	}
	return model.SeverityWarning
}

// autoscaled reports whether something other than Terraform sets the size, now
// or after the apply.
func (s *subject) autoscaled() bool {
	d := s.d
	now := s.now.Autoscaling == model.On && !equalBounds(s.now.Min, s.now.Max)
	beforeFreeze := s.frozen && !s.pool.WasFixed
	return now || beforeFreeze || (d.Autoscaling == model.On && !equalBounds(d.Min.Value, d.Max.Value))
}

// equalBounds reports whether bounds leave an autoscaler no room.
func equalBounds(low, high model.Count) bool { return low.IsKnown() && low == high }

// stated says what an argument is set to: "node_count = 2 in each of 3 zones".
func (s *subject) stated(number tfmodel.Number) string {
	text := number.Name + " = " + number.Value.String()
	switch zones := s.zonesAfter(); {
	case !number.Value.IsKnown():
		return number.Name
	case number.PerZone && zones > 1:
		return fmt.Sprintf("%s in each of %d zones", text, zones)
	case number.PerZone && zones == 0:
		return text + " a zone"
	}
	return text
}

// sizeNow says what size the pool has, and where that figure comes from.
func (s *subject) sizeNow() string {
	nodes := model.Plural(s.now.Size.Or(0), "node")
	switch {
	case s.pool != nil:
		return "the pool has " + nodes
	case s.current:
		return "the plan read " + nodes
	}
	return "the state last recorded " + nodes
}

// share is the value that an argument needs for a total, rounded up.
func (s *subject) share(total int, number tfmodel.Number) int {
	zones := max(s.now.Zones, 1)
	if !number.PerZone {
		return total
	}
	return (total + zones - 1) / zones
}

// assign is the line that gives an argument a value, and where that belongs.
func (s *subject) assign(at tfmodel.Setting, value any) string {
	line := fmt.Sprintf("%s = %v", at.Name, value)
	switch {
	case at.Entry != nil:
		return fmt.Sprintf("%s = %v  # at %s, which sets %s", at.Entry.Key, value, at.Origin, at.Name)
	case s.d.Vendor != "":
		return line + "  # through the inputs of " + s.d.Vendor
	case at.Origin != at.Place && at.Origin.File != "":
		return line + "  # its value comes from " + at.Origin.String()
	}
	return line
}

// assignment is assign as a line of advice.
func (s *subject) assignment(at tfmodel.Setting, value any) line {
	if at.Entry != nil {
		return line{at.Origin, s.assign(at, value)}
	}
	return line{cmp.Or(at.Place, s.d.Place), s.assign(at, value)}
}

// ignoreLines are the lines that add a path to the resource's ignore_changes.
func (s *subject) ignoreLines(path string) string {
	list := "ignore_changes = [" + strings.Join(append(slices.Clone(s.d.Ignores), path), ", ") + "]"
	if s.d.HasLifecycle {
		return "# in the resource's lifecycle block:\n" + list
	}
	return "lifecycle {\n  " + list + "\n}"
}

func (s *subject) explain(doubt *tfmodel.Doubt) string {
	if s.d.Evidence == model.EvidencePlan {
		return "the plan leaves it to the apply; apply what it depends on first, with -target, and plan again"
	}
	if doubt.Workspace {
		return doubt.Reason + "; pass --workspace NAME"
	}
	if doubt.Variable != "" {
		return doubt.Reason + "; pass --var " + doubt.Variable + "=VALUE or --var-file"
	}
	return doubt.Reason + "; pass a saved plan with --plan"
}
