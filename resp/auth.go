package resp

import (
	"github.com/incrd/incrd/fsm/op"
)

const errWrongPass = op.Error("WRONGPASS invalid username-password pair or user is disabled.")

// open reports whether clients need not authenticate.
func (s *Server) open() bool { return s.sentinel || s.access.Open() }

// authenticate accepts the password or a token as the secret. user is nil, "default", or the token's name. After a
// failure the connection keeps its earlier rights.
func (c *conn) authenticate(user, secret []byte) error {
	s, token := c.server, op.HashToken(secret)
	switch {
	case s.sentinel: // some clients send their data password to Sentinel too
		token = ""
	case user != nil && string(user) != "default":
		if len(user) == 0 || !s.cfg.Issuer.HasToken(token, func(r op.Reach) bool { return r.Name == string(user) }) {
			return errWrongPass
		}
	case s.access.IsPassword(secret):
		token = ""
	case s.cfg.Issuer.Permits(token, nil):
	case !s.open():
		return errWrongPass
	case user == nil:
		return op.Error("ERR AUTH <password> called without any password configured for the default user. " +
			"Are you sure your configuration is correct?")
	default:
		token = ""
	}
	c.authenticated, c.oldPassword = true, s.access.IsOldPassword(secret)
	c.setToken(token)
	c.welcome()
	return nil
}

func runAuth(c *conn, args [][]byte) {
	switch len(args) {
	case 2:
		c.OKOr(c.authenticate(nil, args[1]))
	case 3:
		c.OKOr(c.authenticate(args[1], args[2]))
	default:
		c.fail(errSyntax)
	}
}

// tokenMayRun reports whether the connection's token may run a command at all. The leader checks the keys.
func (c *conn) tokenMayRun(cmd *command) bool {
	if cmd.flags&(forTokens|forWriters|forObservers) == 0 {
		return false
	}
	return c.server.cfg.Issuer.HasToken(c.token, func(r op.Reach) bool {
		return cmd.flags&forTokens != 0 && (cmd.flags&issuesHere == 0 || r.Access != op.AccessRead) ||
			cmd.flags&forWriters != 0 && r.Access == op.AccessWrite ||
			cmd.flags&forObservers != 0 && r.Observes()
	})
}
