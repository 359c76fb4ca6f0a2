"""One scrape for the whole service, without a process of its own.

Each replica counts in its own registry and publishes a snapshot to the key-value store of Ray's
head. A scrape asks every replica to publish now, then adds up what is stored.

    snapshot   what a replica counted, and how snapshots add up
    ledger     where snapshots are kept, and how those of dead replicas become one total
    replica    the part that talks to Ray
"""
