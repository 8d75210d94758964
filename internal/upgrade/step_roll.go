package upgrade

import (
	"cmp"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
)

func (s *stepper) rolling() bool {
	return s.Progress.State == clouds.RollRunning || s.pool().State == model.StateUpgrading
}

func (s *stepper) rollFailed() bool { return s.Progress.State == clouds.RollFailed && !s.rolling() }

// startRoll asks for the roll, unless it is running or done already.
func (s *stepper) startRoll() {
	switch {
	case s.rolling() && !s.can.ClientReplacesNodes:
		s.RollAsked = cmp.Or(s.RollAsked, s.At)
		s.enter(model.PhaseWatch)
	case s.Aborting:
		s.enter(model.PhaseRestore)
	case s.guard():
	case s.can.ClientReplacesNodes, s.Progress.Reached && len(s.lagging()) == 0:
		s.RollAsked = cmp.Or(s.RollAsked, s.At)
		s.enter(model.PhaseWatch)
	case s.pool().State.InFlight():
		s.waitForCloud()
	default:
		s.RollAsked, s.PreviousRoll = s.At, s.Progress.Roll
		s.intend("upgrade to "+s.Target.String(), model.Write{Kind: model.WriteRoll, Target: s.Target})
	}
}

// watch follows the roll to its end, and keeps the pool held meanwhile.
func (s *stepper) watch() {
	switch {
	case s.guard():
	case s.can.ClientReplacesNodes:
		s.replaceNext()
	case s.rolling():
		s.waitForRoll()
	case s.pool().State.InFlight():
		s.waitForCloud()
	case s.Aborting:
		// A roll that was only just asked for may not show yet.
		if s.Progress.Reached || s.rollFailed() || !s.stillLooking("any roll to show") {
			s.enter(model.PhaseRestore)
		}
	case s.Progress.Reached:
		s.finishRoll()
	case s.rollFailed():
		// Until a new roll shows, a failure may be that of the roll before it.
		if s.Progress.Roll != s.PreviousRoll || !s.stillLooking("the roll to begin") {
			s.fail("the roll failed: %s", cmp.Or(s.Progress.Message, s.pool().StateDetail, "the cloud gives no reason"))
		}
	case s.wait("the roll to begin") > rollSilence && s.polls > lookups:
		s.fail("no roll is running, and the pool has not reached %s", s.Target)
	}
}

func (s *stepper) waitForRoll() {
	switch {
	case !s.Aborting:
		s.wait("the roll to end")
	case cancels(s.can) && !s.Cancelled:
		s.intend("cancel the roll", model.Write{Kind: model.WriteCancel})
	default:
		s.wait("the roll to end, since the bounds cannot be given back before")
	}
}

// cancels reports whether an abort stops the roll. There is no point in that
// where giving the bounds back would start it again.
func cancels(can clouds.Capabilities) bool { return can.Cancel && !can.WriteRestartsRoll }

// finishRoll takes the cloud's word only once the cluster agrees.
func (s *stepper) finishRoll() {
	if lagging := s.lagging(); len(lagging) > 0 {
		if s.wait("the cluster to show every node on the new version") > rollSilence && s.polls > lookups {
			s.fail("the cloud reports the roll as done, but node %s still runs %s", lagging[0].Name, lagging[0].Version)
		}
		return
	}
	if !s.awaitingNodes() {
		s.enter(model.PhaseRestore)
	}
}

func (s *stepper) lagging() []model.Node {
	var lagging []model.Node
	for _, node := range s.Nodes {
		if behind(node.Version, s.Target.Version) {
			lagging = append(lagging, node)
		}
	}
	return lagging
}

// behind reports whether a kubelet is older than target. A platform with
// version numbers of its own, such as OpenShift, cannot be compared.
func behind(kubelet, target model.Version) bool {
	have, want := kubelet.Parts(), target.Parts()
	return have != nil && want != nil && have[0] == want[0] && kubelet.Compare(target) < 0
}
