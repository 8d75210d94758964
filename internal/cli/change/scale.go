package change

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/upgrade"
)

func NewScaleCommand(s *session.Session) *cobra.Command {
	c := newChange(s, upgrade.ActionScale)
	request := &c.request.Scale
	c.check = func() error {
		if !request.Desired.IsKnown() && !request.Min.IsKnown() && !request.Max.IsKnown() {
			return errors.New("say what to set, with --desired, --min or --max")
		}
		if request.Max.Below(request.Min) {
			return errors.New("--min is above --max")
		}
		return c.checkRequest()
	}
	command := c.attach(&cobra.Command{
		Use:   "scale POOL",
		Short: "Set a pool's size or bounds",
		Long: "Set a pool's size or bounds. Each figure is a total over the pool's zones.\n" +
			"New bounds take the desired size along where they must. Any shrink needs --allow-shrink.",
		Example: "  poolguard scale prod/workers --max 12\n  poolguard scale prod/workers --desired 3 --allow-shrink",
	})
	flags := command.Flags()
	flags.Var(session.CountFlag{Count: &request.Desired}, "desired", "the size to steer to")
	flags.Var(session.CountFlag{Count: &request.Min}, "min", "the autoscaler's minimum")
	flags.Var(session.CountFlag{Count: &request.Max}, "max", "the autoscaler's maximum")
	flags.BoolVar(&request.AllowShrink, "allow-shrink", false, "allow the change to remove nodes")
	session.RefuseRepeats(flags, "desired", "min", "max")
	c.bindStrict(command)
	c.bindAccept(command)
	return command
}
