// Package gorm is a module of its own, which keeps GORM out of incrd's go.mod. The GORM example of docs/examples/orms.md is
// built in it. Keep the modules that it shares with incrd at incrd's versions, so that they are compiled only once.
package gorm

import (
	// The example is built from the page, where go mod tidy does not look.
	_ "github.com/redis/go-redis/v9"
	_ "gorm.io/driver/postgres"
	_ "gorm.io/gorm"
)
