package app

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"strings"
	"unicode/utf8"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// operatorName is $POOLGUARD_OPERATOR, else the configuration's, else user@host.
func operatorName(fromEnv, fromConfig string) (string, error) {
	name := model.Printable(cmp.Or(strings.TrimSpace(fromEnv), strings.TrimSpace(fromConfig)))
	if utf8.RuneCountInString(name) > record.MaxOperator {
		const advice = "shorten $POOLGUARD_OPERATOR, or operator in the configuration"
		return "", fmt.Errorf("the operator's name is longer than %d characters; %s", record.MaxOperator, advice)
	}
	if name != "" {
		return name, nil
	}
	name = cmp.Or(os.Getenv("USER"), os.Getenv("USERNAME"))
	if name == "" {
		if account, err := user.Current(); err == nil {
			name = account.Username
		}
	}
	host, _ := os.Hostname()
	return cmp.Or(name, "unknown") + "@" + cmp.Or(host, "unknown"), nil
}
