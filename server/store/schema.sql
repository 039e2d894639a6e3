-- A node's catalogue. Everything here can be read again from the store's files, so a change to this
-- file needs no migration: a catalogue that was made by other text is rebuilt.

-- How far the store's journal has been taken in.
CREATE TABLE progress (generation TEXT, records INTEGER);
INSERT INTO progress VALUES ('none', 0);

-- A row for each version of each volume. `entry` is what the list shows, and `facts` is what a
-- DICOM search shows of its series.
CREATE TABLE volumes (
    number INTEGER PRIMARY KEY,
    shelf TEXT,
    file TEXT,
    current INTEGER,
    id TEXT AS (entry ->> 'id') STORED,
    stored_at INTEGER AS (entry ->> 'stored_at') STORED,
    study_date TEXT AS (coalesce(entry ->> 'study_date', '')) STORED,
    study_uid TEXT AS (entry ->> 'study_uid') STORED,
    patient_id TEXT AS (entry ->> 'patient_id') STORED,
    accession TEXT AS (entry ->> 'accession') STORED,
    modality TEXT AS (entry ->> 'modality') STORED,
    kind TEXT AS (entry ->> 'kind') STORED,
    entry TEXT,
    facts TEXT
);
CREATE INDEX volumes_by_shelf ON volumes (shelf, file);
CREATE INDEX volumes_by_date ON volumes (study_date, stored_at, current) WHERE current;
CREATE INDEX volumes_by_kind ON volumes (kind, study_date, stored_at, current) WHERE current;
CREATE INDEX volumes_by_study ON volumes (study_uid);
CREATE INDEX volumes_by_patient ON volumes (patient_id);
CREATE INDEX volumes_by_accession ON volumes (accession);
CREATE INDEX volumes_by_modality ON volumes (modality, study_date, stored_at, current) WHERE current;

CREATE VIRTUAL TABLE words USING fts5 (
    patient, description, other, tokenize = 'unicode61 remove_diacritics 2'
);
CREATE TRIGGER volume_added AFTER INSERT ON volumes BEGIN
    INSERT INTO words (rowid, patient, description, other) VALUES (
        new.number,
        concat_ws(' ', new.entry ->> 'patient_name', new.patient_id),
        concat_ws(' ', new.entry ->> 'name', new.entry ->> 'study_description'),
        concat_ws(' ', new.modality, new.accession)
    );
END;
CREATE TRIGGER volume_removed AFTER DELETE ON volumes BEGIN
    DELETE FROM words WHERE rowid = old.number;
END;

-- A row for each shelf that holds DICOM. `waiting_since` is when its last loose image came.
CREATE TABLE series (
    shelf TEXT PRIMARY KEY,
    instances INTEGER,
    waiting_since INTEGER,
    study_uid TEXT AS (facts ->> 'study_uid') STORED,
    series_uid TEXT AS (facts ->> 'series_uid') STORED,
    modality TEXT AS (facts ->> 'modality') STORED,
    facts TEXT
);
CREATE INDEX series_by_study ON series (study_uid, modality);
CREATE INDEX series_by_uid ON series (series_uid);
CREATE INDEX series_that_wait ON series (waiting_since) WHERE waiting_since NOTNULL;

-- A row for each study, with the facts of its first series.
CREATE TABLE studies (
    number INTEGER PRIMARY KEY,
    study_uid TEXT UNIQUE,
    study_date TEXT AS (coalesce(facts ->> 'study_date', '')) STORED,
    patient_name TEXT COLLATE NOCASE AS (facts ->> 'patient_name') STORED,
    patient_id TEXT AS (facts ->> 'patient_id') STORED,
    accession TEXT AS (facts ->> 'accession') STORED,
    facts TEXT
);
CREATE INDEX studies_by_date ON studies (study_date);
CREATE INDEX studies_by_name ON studies (patient_name, study_date);
CREATE INDEX studies_by_patient ON studies (patient_id, study_date);
CREATE INDEX studies_by_accession ON studies (accession, study_date);

-- For searches that start with a wildcard.
CREATE VIRTUAL TABLE fragments USING fts5 (patient_name, patient_id, accession, tokenize = 'trigram');
CREATE TRIGGER study_added AFTER INSERT ON studies BEGIN
    INSERT INTO fragments (rowid, patient_name, patient_id, accession)
    VALUES (new.number, new.patient_name, new.patient_id, new.accession);
END;
CREATE TRIGGER study_removed AFTER DELETE ON studies BEGIN
    DELETE FROM fragments WHERE rowid = old.number;
END;

CREATE TRIGGER series_added AFTER INSERT ON series WHEN new.study_uid NOTNULL BEGIN
    INSERT OR IGNORE INTO studies (study_uid, facts) VALUES (new.study_uid, new.facts);
END;
CREATE TRIGGER series_removed AFTER DELETE ON series BEGIN
    DELETE FROM studies WHERE study_uid = old.study_uid;
    INSERT INTO studies (study_uid, facts)
    SELECT study_uid, facts FROM series WHERE study_uid = old.study_uid ORDER BY rowid LIMIT 1;
END;
