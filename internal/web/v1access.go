package web

import (
	"net/http"

	"github.com/incrd/incrd/fsm/op"
)

var (
	errOtherOrigin = problem{http.StatusForbidden, "cross_origin", "pages of other origins may not take or void IDs; call incrd from that site's server"}
	errNoSecret    = problem{http.StatusUnauthorized, "unauthorized", "give the password or a token in the header Authorization: Bearer"}
	errBadSecret   = problem{http.StatusUnauthorized, "unauthorized", "the secret is neither the password nor a token; see SEQ.TOKEN LIST"}
	errUnchecked   = loading("this node does not know the token, and has no leader to ask; start a majority of the nodes")
)

// sameOrigin refuses a POST that a browser sends for a page of another origin. The browser may be on the node's host or
// remember the password. No reply has CORS headers, so such a page cannot read the reply to a GET.
var sameOrigin http.CrossOriginProtection

// admit checks who is calling, and sets the call's token.
func (c *call) admit() error {
	if sameOrigin.Check(c.r) != nil {
		return errOtherOrigin
	}
	if err := c.authenticate(); err != nil {
		c.w.Header().Set("Connection", "close") // as challenge does
		return err
	}
	c.conns.protectFromEviction(c.r)
	return nil
}

// authenticate holds a caller to the secret that it gives, even on a node without a password. So a token's limits
// apply before the password is set, as they do after AUTH.
func (c *call) authenticate() error {
	if len(c.r.Header["Authorization"]) == 0 && c.cfg.Access.Open() {
		if !c.trustsHost(c.r) {
			return problem{http.StatusForbidden, "unknown_host", unknownHostReason(c.r)}
		}
		return nil
	}
	secret := secretOf(c.r)
	switch token := op.HashToken([]byte(secret)); {
	case secret == "":
		return errNoSecret
	case c.cfg.Access.IsPasswordHash([]byte(token)):
		return nil
	case c.Issuer.Permits(token, nil):
		c.token = token
		return nil
	case c.Node.View().Leader == "": // a node that is still joining may lack any token
		return errUnchecked
	default:
		return errBadSecret
	}
}
