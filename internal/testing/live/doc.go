// Package live tests the clouds, and the provider on them. With INORDER_LIVE=1 it runs on real
// accounts; without, the same code runs on the simulator. See docs/contributing/live-tests.md.
package live
