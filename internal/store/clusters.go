package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"net"
	"slices"
	"time"
)

// ClusterNames returns a cluster's ID, and after it every name under which the
// history has its changes. The marks tell the cluster from others, so one that
// is known gives the ID. Its aliases are only remembered for it.
func (s *State) ClusterNames(ctx context.Context, marks, aliases []string) (names []string, err error) {
	err = s.transact(ctx, func(tx *sql.Tx) error {
		id := marks[0]
		encoded, _ := json.Marshal(marks) // strings always encode
		err := tx.QueryRowContext(ctx, "SELECT cluster FROM cluster_names WHERE name IN (SELECT value FROM json_each(?)) ORDER BY seen DESC LIMIT 1", string(encoded)).Scan(&id)
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		for _, name := range slices.Concat(marks, aliases) {
			if _, err := tx.ExecContext(ctx, "REPLACE INTO cluster_names VALUES (?, ?, ?)", name, id, time.Now().UnixNano()); err != nil {
				return err
			}
		}
		var known []byte
		if err := tx.QueryRowContext(ctx, "SELECT json_group_array(name) FROM cluster_names WHERE cluster = ?", id).Scan(&known); err != nil {
			return err
		}
		err = json.Unmarshal(known, &names)
		names = slices.Insert(names, 0, id)
		return err
	})
	return names, err
}

// NamesAt returns every name under which the history has the changes of the clusters at these addresses. It needs no contact with them.
func (s *State) NamesAt(ctx context.Context, addresses []string) (names []string, err error) {
	db, err := s.database(ctx)
	if err != nil {
		return nil, err
	}
	encoded, _ := json.Marshal(addresses) // strings always encode
	for _, address := range addresses {   // format 1 knew a cluster by its host
		host, _, _ := net.SplitHostPort(address)
		names = append(names, address, host)
	}
	err = eachRow(ctx, db, "SELECT name FROM cluster_names WHERE cluster IN (SELECT cluster FROM cluster_names WHERE name IN (SELECT value FROM json_each(?)))",
		[]any{string(encoded)}, func(scan func(...any) error) error {
			names = append(names, "")
			return scan(&names[len(names)-1])
		})
	return names, err
}

// reservationLife outlasts a plan that waits for approval.
const reservationLife = 11 * time.Minute

// ReserveVMID returns the holder's earlier VMID, or else the lowest from the given
// one that is neither used nor reserved. Proxmox names a free VMID but cannot hold it.
func (s *State) ReserveVMID(ctx context.Context, cluster, holder string, vmid int64, used map[int64]bool) (int64, error) {
	err := s.transact(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, "DELETE FROM vmids WHERE expires < ?", time.Now().UnixMilli()); err != nil {
			return err
		}
		var own int64
		err := tx.QueryRowContext(ctx, "DELETE FROM vmids WHERE cluster = ? AND holder = ? RETURNING vmid", cluster, holder).Scan(&own)
		if err == nil && !used[own] {
			vmid = own
		}
		for ; ; vmid++ {
			if used[vmid] {
				continue
			}
			result, err := tx.ExecContext(ctx, "INSERT OR IGNORE INTO vmids VALUES (?, ?, ?, ?)", cluster, vmid, holder, time.Now().Add(reservationLife).UnixMilli())
			if err != nil {
				return err
			}
			if added, err := result.RowsAffected(); added > 0 || err != nil {
				return err
			}
		}
	})
	return vmid, err
}

// ReleaseVMID ends a holder's reservation.
func (s *State) ReleaseVMID(ctx context.Context, cluster, holder string) error {
	_, err := s.exec(ctx, "DELETE FROM vmids WHERE cluster = ? AND holder = ?", cluster, holder)
	return err
}
