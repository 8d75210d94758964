package ionos

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"strings"

	"github.com/poolguard/poolguard/internal/transport"
)

// pinnedTo trusts only the server certificate with this SHA-256 fingerprint.
// The SDK's own pinning is a dialer, which a request through a proxy goes around.
func pinnedTo(fingerprint string) *tls.Config {
	wanted := strings.NewReplacer(":", "", " ", "").Replace(fingerprint)
	return &tls.Config{
		MinVersion:         tls.VersionTLS12,
		InsecureSkipVerify: true, // the pin takes the place of the chain of trust
		VerifyConnection: func(state tls.ConnectionState) error {
			got := sha256.Sum256(state.PeerCertificates[0].Raw)
			if !strings.EqualFold(hex.EncodeToString(got[:]), wanted) {
				return transport.Errorf(transport.Unavailable, "the server's certificate does not match IONOS_PINNED_CERT")
			}
			return nil
		},
	}
}
