package preflight

import (
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

// namesShown is how many workloads or machines one check names.
const namesShown = 10

// Forecast is what a roll would do to the workloads.
type Forecast struct {
	model.Forecast
	// Err is why there is no forecast, if so.
	Err error
	// Growth is how many nodes the autoscaler may add during the roll.
	Growth int
}

// finding is an impact or a risk, as a check shows it.
type finding struct {
	severity              model.Severity
	subject, text, remedy string
}

// alwaysShown are the checks that are listed when they pass, too. The risks appear only when they are found.
var alwaysShown = []model.CheckID{model.CheckDrainBlocked, model.CheckPodsStranded, model.CheckPodsLost}

func (f Forecast) checks(roll model.Roll) (checks []model.Check) {
	if f.Err != nil {
		for _, id := range alwaysShown {
			checks = append(checks, model.NotChecked(id, f.Err.Error()))
		}
		return checks
	}
	checks = forecastChecks(f.Forecast)
	for i, check := range checks {
		switch {
		case check.Status != model.CheckFailed:
		case check.ID == model.CheckDrainBlocked:
			checks[i].Remedy += "\nIf accepted, " + roll.WhenBlocked() + "."
		case check.ID == model.CheckPodsStranded && f.growthSuffices():
			checks[i].Status = model.CheckWarning
			checks[i].Remedy += "\nThe autoscaler may add those nodes, once the pods are Pending."
		}
	}
	return checks
}

func (f Forecast) growthSuffices() bool {
	beyondHelp := func(impact model.Impact) bool { return impact.Effect == model.EffectStranded && !impact.HeadroomHelps }
	return f.Headroom <= f.Growth && !slices.ContainsFunc(f.Workloads, beyondHelp)
}

// Shrink returns the checks of a shrink. The operator has asked for the nodes to go, so only a loss for good fails.
func Shrink(f Forecast) []model.Check {
	checks := f.checks(model.Roll{})
	if f.Err == nil {
		checks = forecastChecks(f.Forecast)
	}
	for i, check := range checks {
		if check.Status == model.CheckFailed && check.ID != model.CheckPodsLost && check.ID != model.CheckVolumeLost {
			checks[i].Status = model.CheckWarning
		}
	}
	return checks
}

func forecastChecks(forecast model.Forecast) (checks []model.Check) {
	findings, omissions := findingsOf(forecast), map[model.CheckID][]string{}
	for _, omission := range forecast.NotChecked {
		omissions[omission.Check] = append(omissions[omission.Check], omission.Reason)
	}
	passed := map[model.CheckID]string{
		model.CheckDrainBlocked: "no disruption budget blocks a drain",
		model.CheckPodsStranded: model.Plural(forecast.MovedPods, "pod") + " would move, and none would be left without a node",
		model.CheckPodsLost:     "every pod has a controller, and any data on a node's disk is marked safe to evict",
	}
	for _, id := range append([]model.CheckID{model.CheckDrainBlocked, model.CheckPodsLost}, model.ForecastChecks...) {
		switch {
		case findings[id] != nil:
			checks = append(checks, checkOf(id, findings[id]))
		case omissions[id] != nil:
			checks = append(checks, model.NotChecked(id, strings.Join(omissions[id], "; ")))
		case slices.Contains(alwaysShown, id):
			checks = append(checks, model.Passed(id, passed[id]))
		}
	}
	return checks
}

func findingsOf(forecast model.Forecast) map[model.CheckID][]finding {
	findings := map[model.CheckID][]finding{}
	for _, impact := range forecast.Workloads {
		found := finding{impact.Severity, impact.String(), impact.String() + ": " + impact.Reason, impact.Remedy}
		if impact.Effect == model.EffectBlocked {
			found.text = impact.Reason + ", of " + impact.String()
		}
		if impact.Severity != model.SeverityInfo {
			findings[impact.Check] = append(findings[impact.Check], found)
		}
	}
	for _, risk := range forecast.Risks {
		found := finding{risk.Severity, risk.Subject, risk.Subject + ": " + risk.Reason, risk.Remedy}
		findings[risk.Check] = append(findings[risk.Check], found)
	}
	return findings
}

// checkOf tells the worst finding in the message, and each of the others on a line of the remedy.
func checkOf(id model.CheckID, findings []finding) model.Check {
	slices.SortStableFunc(findings, func(a, b finding) int { return b.severity.Rank() - a.severity.Rank() })
	first := findings[0]
	check := model.Warning(id, first.text, first.remedy)
	if first.severity == model.SeverityError {
		check.Status = model.CheckFailed
	}
	var others []string
	for i, other := range findings[1:] {
		others = append(others, other.subject)
		if i >= namesShown {
			continue
		}
		check.Remedy += "\n" + other.text + "."
		if other.remedy != findings[i].remedy {
			check.Remedy += " " + other.remedy
		}
	}
	if others != nil {
		check.Message += "; also " + model.ListSome(others, namesShown)
	}
	if len(others) > namesShown {
		check.Remedy += "\n`" + model.Program + " forecast` lists them all."
	}
	return check
}
