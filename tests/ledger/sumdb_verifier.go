// Checks an unpacked export's checkpoint, root and inclusion proofs with Go's own packages.
// Usage: sumdb_verifier KEY_FILE FOLDER
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func lines(text []byte) []string {
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}

func main() {
	read := func(name string) []byte { return must(os.ReadFile(filepath.Join(os.Args[2], name))) }
	verifier := must(note.NewVerifier(lines(must(os.ReadFile(os.Args[1])))[0]))
	checkpoint := lines([]byte(must(note.Open(read("checkpoint.txt"), note.VerifierList(verifier))).Text))
	size, root := must(strconv.ParseInt(checkpoint[1], 10, 64)), must(tlog.ParseHash(checkpoint[2]))
	records := lines(read("records.jsonl"))

	if int64(len(records)) == size {
		var stored []tlog.Hash
		reader := tlog.HashReaderFunc(func(indexes []int64) (found []tlog.Hash, err error) {
			for _, index := range indexes {
				found = append(found, stored[index])
			}
			return
		})
		for index, record := range records {
			stored = append(stored, must(tlog.StoredHashes(int64(index), []byte(record), reader))...)
		}
		if must(tlog.TreeHash(size, reader)) != root {
			log.Fatal("the root differs")
		}
	} else {
		for number, line := range lines(read("signatures.jsonl")) {
			var signed struct {
				Index int64
				Proof tlog.RecordProof
			}
			check(json.Unmarshal([]byte(line), &signed))
			check(tlog.CheckRecord(signed.Proof, size, root, signed.Index, tlog.RecordHash([]byte(records[number]))))
		}
	}
	fmt.Printf("%d of %d\n", len(records), size)
}
