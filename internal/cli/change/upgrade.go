package change

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade"
)

func (c *change) bindTarget(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar((*string)(&c.request.Target.Version), "to", "", "Kubernetes `VERSION`; 1.31 means the newest 1.31 on offer")
	flags.StringVar(&c.request.Target.Image, "image", "", "node image, latest or an `ID`, where the cloud has that")
	flags.StringVar(&c.request.Target.MachineTemplate, "machine-template", "", "the `NAME` of a new machine template (Cluster API)")
	flags.StringVar(&c.request.Target.TemplateVersion, "launch-template-version", "",
		"launch template version `N`, where the cloud has that")
	flags.StringVar((*string)(&c.request.Addons), "addons", "",
		"for a cluster, move every add-on to its `default` version, or none; without it, only those that must move")
	session.CompleteFlag(command, "addons", session.FixedWords(string(addon.Defaults), string(addon.None)))
	session.RefuseRepeats(flags, "to", "image", "launch-template-version", "machine-template", "addons")
	session.CompleteFlag(command, "to", c.Complete(c.versions))
	session.CompleteFlag(command, "image", c.Complete(c.images))
}

func (c *change) bindAccept(command *cobra.Command) { session.BindAccept(command, &c.request.Accept) }

func (c *change) bindStrict(command *cobra.Command) {
	command.Flags().BoolVar(&c.request.Strict, "strict", false, "let a check that warns fail, unless --accept names it")
}

func (c *change) bindGrowth(command *cobra.Command) {
	command.Flags().BoolVar(&c.request.AllowGrowth, "allow-growth", false, "raise only the minimum, and leave the maximum as it is")
}

func (c *change) bindHold(command *cobra.Command) {
	c.bindGrowth(command)
	command.Flags().IntVar(&c.request.Headroom, "headroom", 0, "add `N` extra nodes first")
}

func (c *change) checkRequest() error {
	if c.request.Headroom < 0 || c.request.Headroom > model.MaxHeadroom {
		return fmt.Errorf("--headroom must be from 0 to %d", model.MaxHeadroom)
	}
	return nil
}

func (c *change) checkTarget() error {
	if strings.EqualFold(c.request.Target.Image, model.LatestImage) {
		c.request.Target.Image = model.LatestImage
	}
	switch {
	case !c.request.Addons.IsValid():
		return fmt.Errorf("--addons takes default or none, not %q", c.request.Addons)
	case c.request.Target.IsZero():
		return errors.New("say what to upgrade to, with --to VERSION, --image or --launch-template-version")
	case !record.ValidTarget(model.Target{Version: c.request.Target.Version}):
		return fmt.Errorf("--to %q is not a Kubernetes version; write it like 1.31 or 1.31.4", c.request.Target.Version)
	case !record.ValidTarget(c.request.Target):
		return errors.New("--image and --launch-template-version take one word of letters, digits, dots and dashes")
	}
	return c.checkRequest()
}

func NewUpgradeCommand(s *session.Session) *cobra.Command {
	c := newChange(s, upgrade.ActionUpgrade)
	c.check = func() error {
		if c.request.Addons != addon.Required && c.cluster == "" {
			return errors.New("--addons goes with --cluster, since add-ons belong to no pool")
		}
		return c.checkTarget()
	}
	command := c.attach(&cobra.Command{
		Use:   "upgrade POOL --to VERSION",
		Short: "Upgrade a pool while it is frozen at its live size",
		Long: "Check, record the bounds, freeze the pool at its live size, upgrade it, and restore the bounds.\n" +
			"With --cluster it takes the control plane and then each pool. If it is interrupted, `resume` carries on.",
		Example: "  poolguard upgrade prod/workers --to 1.31.4\n" +
			"  poolguard upgrade prod/workers --image latest --allow-growth\n" +
			"  poolguard upgrade --cluster prod --to 1.32 --dry-run",
	})
	c.bindTarget(command)
	c.bindStrict(command)
	c.bindAccept(command)
	c.bindHold(command)
	return command
}

func NewResumeCommand(s *session.Session) *cobra.Command {
	c := newChange(s, upgrade.ActionResume)
	command := c.attach(&cobra.Command{Use: "resume POOL", Short: "Carry on an interrupted or failed upgrade, yours or a colleague's"})
	c.bindAccept(command)
	c.bindGrowth(command)
	return command
}

func NewAbortCommand(s *session.Session) *cobra.Command {
	c := newChange(s, upgrade.ActionAbort)
	command := c.attach(&cobra.Command{Use: "abort POOL", Short: "Stop an upgrade, as far as the cloud can, and restore the bounds"})
	c.bindAccept(command)
	return command
}

func NewFreezeCommand(s *session.Session) *cobra.Command {
	c := newChange(s, upgrade.ActionFreeze)
	command := c.attach(&cobra.Command{Use: "freeze POOL", Short: "Freeze a pool at its live size, for maintenance done by other means"})
	c.bindAccept(command)
	c.bindHold(command)
	return command
}

func NewThawCommand(s *session.Session) *cobra.Command {
	c := newChange(s, upgrade.ActionThaw)
	command := c.attach(&cobra.Command{Use: "thaw POOL", Short: "Restore the bounds of a frozen pool"})
	c.bindAccept(command)
	return command
}
