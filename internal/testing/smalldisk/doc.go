// Package smalldisk gives a test on Linux a real disk that can run full.
package smalldisk
