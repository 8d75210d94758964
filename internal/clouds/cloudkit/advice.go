package cloudkit

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// Advice is the next step for each class of error.
type Advice map[transport.Class]string

// Explain says what failed and what to do about it, and keeps the error's class.
func (advice Advice) Explain(doing string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	known, classified := errors.AsType[*transport.Error](transport.Unanswered(err))
	if !classified {
		return err
	}
	explained := *known
	explained.Message = fmt.Sprintf("cannot %s: %s", doing, model.Printable(known.Message))
	if next := advice[known.Class]; next != "" && !strings.Contains(explained.Message, next) {
		explained.Message += "; " + next
	}
	return &explained
}

// Reclassify returns err with another class, where a cloud's status code misleads.
func Reclassify(err error, class transport.Class) error {
	return &transport.Error{Class: class, Message: err.Error(), RetryAfter: transport.RetryAfterOf(err)}
}

// Run is the Login that one command renews.
func Run(command ...string) clouds.Login {
	words := make([]string, len(command))
	for i, word := range command {
		words[i] = model.ShellWord(word)
	}
	return clouds.Login{Command: command, Hint: "run `" + strings.Join(words, " ") + "`"}
}

// Export is the Login for credentials that are in the environment.
func Export(what string) clouds.Login {
	return clouds.Login{Hint: "export " + what, NeedsRestart: true}
}
