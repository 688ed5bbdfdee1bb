package web

import _ "embed"

//go:embed openapi.json
var openAPI []byte

func serveOpenAPI(c *call) error {
	beginReply(c.w, jsonType)
	_, _ = c.w.Write(openAPI)
	return nil
}
