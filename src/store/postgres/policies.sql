-- Who may do what. It is applied whole after every migration, once admin.rs has filled in the words in braces.
--
-- A login is named verger~NAME~TAG. All rests on that name, which a session cannot change. An agent's login also acts
-- for its instances, since one daemon runs them all. People are operators: they see everything, and write as themselves.

CREATE OR REPLACE FUNCTION me() RETURNS text LANGUAGE sql STABLE
RETURN split_part(session_user::text, '~', 2);

CREATE OR REPLACE FUNCTION is_own(who text) RETURNS boolean LANGUAGE sql STABLE
RETURN who = me() OR rtrim(who, '0123456789') = me() || '.';

-- The server tries a reader's own cheap conditions before a dearer policy, and EXPLAIN or a stopwatch then tells whether they
-- held for a hidden row. So a policy that hides anything calls only functions which claim to cost next to nothing.
CREATE OR REPLACE FUNCTION owns(who text) RETURNS boolean LANGUAGE plpgsql STABLE COST 0.0001 AS $$ BEGIN
    RETURN verger.is_own(who);
END $$;

CREATE OR REPLACE FUNCTION is_operator() RETURNS boolean LANGUAGE sql STABLE
RETURN pg_has_role(session_user, '{people}', 'member') OR pg_has_role(session_user, '{owner name}', 'member');

CREATE OR REPLACE FUNCTION clock() RETURNS bigint LANGUAGE sql
RETURN (date_part('epoch', clock_timestamp()) * 1000)::bigint;

CREATE OR REPLACE FUNCTION place_of(sender text, address text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE WHEN starts_with(address, '#') THEN address
            WHEN sender COLLATE "C" < address THEN sender || ' ' || address ELSE address || ' ' || sender END;

CREATE OR REPLACE FUNCTION task_of(place text) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN substring(place FROM '^#task/([1-9][0-9]{0,17})$')::bigint;

CREATE OR REPLACE FUNCTION is_on_board(place text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE COST 0.0001 AS $$ BEGIN
    RETURN rtrim(place, '0123456789') = '#task/';
END $$;

CREATE OR REPLACE FUNCTION is_person(who text) RETURNS boolean STABLE {as owner} $$ BEGIN
    RETURN EXISTS (SELECT FROM principals WHERE name = who AND is_agent = 0);
END $$;

CREATE OR REPLACE FUNCTION may(act text, whom text) RETURNS boolean STABLE {as owner} $$ BEGIN
    RETURN EXISTS (SELECT FROM grants WHERE agent = me() AND verb = act
                   AND (whom ~ pattern OR substring(whom FROM '^([a-z][a-z0-9_-]*)\.[0-9]+$') ~ pattern));
END $$;

-- An instance's name sorts just after its agent's.
CREATE OR REPLACE FUNCTION is_member(place text) RETURNS boolean STABLE {as owner} $$ BEGIN
    RETURN EXISTS (SELECT FROM members WHERE channel = place AND name >= me() AND name < me() || '/'
                   AND has_left = 0
                   AND (name = me() OR EXISTS (SELECT FROM instances i WHERE i.name = members.name AND base = me() AND stage = 'live')));
END $$;

CREATE OR REPLACE FUNCTION is_open_to_me(place text) RETURNS boolean STABLE {as owner} $$ BEGIN
    RETURN is_member(place) AND EXISTS (SELECT FROM channels WHERE name = place AND is_closed = 0);
END $$;

CREATE OR REPLACE FUNCTION has_just_opened(place text) RETURNS boolean STABLE {as owner} $$ BEGIN
    RETURN EXISTS (SELECT FROM channels WHERE name = place AND is_own(opener))
        AND NOT EXISTS (SELECT FROM members WHERE channel = place);
END $$;

CREATE OR REPLACE FUNCTION was_delivered(mail bigint) RETURNS boolean STABLE {as owner} $$ BEGIN
    RETURN EXISTS (SELECT FROM deliveries WHERE message = mail AND is_own(recipient));
END $$;

-- An instance of this agent, or one that it started, or that one of those started. Its end is theirs to wind up.
CREATE OR REPLACE FUNCTION is_ward(who text) RETURNS boolean STABLE {as owner} $$
DECLARE above text := (SELECT starter FROM instances WHERE name = who);
BEGIN
    RETURN above IS NOT NULL AND (is_own(who) OR is_own(above) OR is_ward(above));
END $$;

CREATE OR REPLACE FUNCTION is_ended_ward(who text) RETURNS boolean STABLE {as owner} $$ BEGIN
    RETURN EXISTS (SELECT FROM instances WHERE name = who AND stage <> 'live') AND is_ward(who);
END $$;

CREATE OR REPLACE FUNCTION may_reach(act text, whom text) RETURNS boolean STABLE {as owner} $$ BEGIN
    IF is_own(whom) OR may(act, whom) THEN RETURN true; END IF;
    RETURN EXISTS (SELECT FROM instances WHERE name = whom AND is_own(starter)
                   OR act = 'write' AND stage = 'live' AND starter = whom AND is_own(name));
END $$;

CREATE OR REPLACE FUNCTION may_write(whom text) RETURNS boolean STABLE {as owner} $$ BEGIN
    IF NOT starts_with(whom, '#') AND EXISTS (SELECT FROM grants WHERE agent = me() AND verb = 'write' AND whom ~ pattern) THEN
        RETURN true;
    END IF;
    IF is_on_board(whom) THEN RETURN is_operator() OR may_comment(whom); END IF;
    IF starts_with(whom, '#') THEN RETURN is_operator() OR may('write', whom) AND is_open_to_me(whom); END IF;
    RETURN may_reach('write', whom) OR is_operator();
END $$;

CREATE OR REPLACE FUNCTION may_deliver(mail bigint, author text, reader text) RETURNS boolean STABLE {as owner} $$
DECLARE addressed text := (SELECT address FROM messages WHERE id = mail AND sender = author);
BEGIN
    IF addressed = reader THEN RETURN true; END IF;
    IF is_on_board(addressed) THEN RETURN may_call_in(addressed, mail, reader); END IF;
    RETURN is_open_to_me(addressed) AND EXISTS (SELECT FROM members WHERE channel = addressed AND name = reader AND has_left = 0);
END $$;

CREATE OR REPLACE FUNCTION may_charge(who text, amount bigint) RETURNS boolean STABLE {as owner} $$ BEGIN
    RETURN amount >= 0 AND (who = me() OR is_own(who) AND EXISTS (SELECT FROM instances WHERE name = who AND stage <> 'removed'));
END $$;

CREATE OR REPLACE FUNCTION payer_of(who text) RETURNS text STABLE {as owner} $$ BEGIN
    RETURN coalesce((SELECT payer FROM instances WHERE name = who), who);
END $$;

-- Opens each write. One that is `alone` waits for all others, and they for it.
CREATE OR REPLACE FUNCTION begin_write(alone bigint, known bigint, who text, lease bigint, counted bigint)
RETURNS void {as owner} $$
DECLARE watched bigint;
BEGIN
    IF alone = 1 THEN PERFORM pg_advisory_xact_lock({lock}); ELSE PERFORM pg_advisory_xact_lock_shared({lock}); END IF;
    IF known <> (SELECT format FROM team) THEN RAISE 'its format has changed' USING ERRCODE = 'VG002'; END IF;
    IF who IS NULL THEN RETURN; END IF;
    UPDATE agents SET writes = counted, heard_at = clock()
    WHERE name = who AND is_own(who) AND epoch = lease AND barred < counted RETURNING watched_until - heard_at INTO watched;
    IF NOT FOUND THEN RAISE 'superseded' USING ERRCODE = 'VG001'; END IF;
    IF watched > 0 THEN PERFORM pg_notify('verger>' || who, ''); END IF;
END $$;

-- Closes each write, since a rollback would take back the notification and leave the sequence cleared.
CREATE OR REPLACE FUNCTION tell_views() RETURNS void {as owner} $$ BEGIN
    IF (SELECT last_value FROM is_watched) = 1 THEN PERFORM setval('is_watched', 0), pg_notify('verger>', ''); END IF;
END $$;

-- Wakes these agents. The server rouses every listening backend for any notification, so in a large and busy team they
-- are gathered: the pause after an announcement grows with the number of daemons, and with how much the last pause gathered.
-- Gives how many milliseconds later the caller is to call again, with no names. That falls to the first who has to wait, and
-- to whoever announces for others, since more may have joined them meanwhile.
CREATE OR REPLACE FUNCTION announce(whom text) RETURNS bigint {as owner} $$
DECLARE pause bigint := (SELECT last_value FROM quiet_until) - clock(); waited bigint := 0; is_first boolean;
BEGIN
    -- A person's command does not stay to call again, so it goes at once and speaks for nobody else.
    IF NOT is_operator() THEN
        is_first := NOT EXISTS (SELECT FROM wakes);
        IF whom = '' AND is_first THEN RETURN 0; END IF;
        -- A longer pause means that the clock was set back.
        IF pause BETWEEN 1 AND 1000 THEN
            IF whom <> '' THEN INSERT INTO wakes VALUES (whom); END IF;
            RETURN CASE WHEN is_first OR whom = '' THEN pause ELSE 0 END;
        END IF;
        WITH gathered AS (DELETE FROM wakes WHERE ctid = ANY (ARRAY(SELECT ctid FROM wakes FOR UPDATE SKIP LOCKED)) RETURNING names)
        SELECT concat_ws(' ', nullif(whom, ''), string_agg(names, ' ')), count(*) INTO whom, waited FROM gathered;
        -- It shrinks only by degrees: of two that announce at once, the second finds nothing gathered.
        -- From 40 daemons up there is always some pause, or nothing would ever be gathered to lengthen it.
        SELECT least(greatest(least(count(*) / 40, 2) + waited * greatest(count(*) / 100, least(count(*) / 33, 3)),
                              ((SELECT last_value FROM last_pause) + least(pause, 0)) * 3 / 4),
                     count(*) / 4, 1000) INTO pause
        FROM agents WHERE heard_at + lease_life > (SELECT clock());
        PERFORM setval('quiet_until', clock() + pause), setval('last_pause', pause);
    END IF;
    PERFORM pg_notify(('verger:' || who)::name::text, '') FROM string_to_table(whom, ' ') who;
    RETURN CASE WHEN waited > 0 THEN pause + 1 ELSE 0 END;
END $$;

-- What an agent may send although [may] does not name the recipient. It is judged at the commit.
CREATE OR REPLACE FUNCTION require_excuse() RETURNS trigger {as owner} $$ BEGIN
    IF starts_with(NEW.address, '#') OR NOT (
        -- The one answer to a message.
        EXISTS (SELECT FROM deliveries WHERE sender = NEW.address AND answer = NEW.id AND message = NEW.re
                AND (stage <> 'set_aside' OR NEW.voice = 'supervisor'))
        OR EXISTS (SELECT FROM deliveries WHERE recipient = NEW.sender AND sender = NEW.address AND answer = NEW.id
                   AND (stage <> 'set_aside' OR NEW.voice = 'supervisor'))
        -- A warning to a person, or more on what a person asked.
        OR is_person(NEW.address) AND (NEW.voice = 'supervisor'
            OR EXISTS (SELECT FROM deliveries WHERE recipient = NEW.sender AND message = NEW.re AND sender = NEW.address))
        -- The one notice of a missed deadline.
        OR NEW.voice = 'supervisor'
            AND EXISTS (SELECT FROM deliveries d JOIN messages m ON m.id = d.message
                        WHERE d.message = NEW.re AND d.due_at IS NULL AND m.deadline IS NOT NULL
                        AND place_of(d.sender, d.recipient) = NEW.place)
            AND NOT EXISTS (SELECT FROM messages WHERE place = NEW.place AND id > NEW.re AND id <> NEW.id
                            AND re = NEW.re AND sender = NEW.sender AND voice = 'supervisor'
                            AND id NOT IN (SELECT answer FROM deliveries WHERE message = NEW.re AND answer IS NOT NULL))
    ) THEN
        RAISE 'may.write does not cover %', NEW.address USING ERRCODE = 'insufficient_privilege';
    END IF;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER excused AFTER INSERT ON messages INITIALLY DEFERRED
FOR EACH ROW WHEN (NOT may_write(NEW.address)) EXECUTE FUNCTION require_excuse();

CREATE OR REPLACE FUNCTION require_operator() RETURNS trigger {as owner} $$ BEGIN
    IF NOT is_operator() THEN RAISE 'only an operator %', TG_ARGV[0] USING ERRCODE = 'insufficient_privilege'; END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER settled BEFORE UPDATE OF owed, awaited, answer ON deliveries FOR EACH ROW
WHEN (NEW.owed > OLD.owed OR NEW.awaited > OLD.awaited OR NEW.answer IS DISTINCT FROM OLD.answer
      AND (OLD.answer IS NOT NULL OR OLD.owed + OLD.awaited = 0 AND OLD.stage <> 'set_aside'))
EXECUTE FUNCTION require_operator('reopens what is settled');

CREATE TRIGGER ended BEFORE UPDATE OF stage ON instances FOR EACH ROW
WHEN (NEW.stage = 'live' AND OLD.stage <> 'live' OR OLD.stage = 'removed' AND NEW.stage <> 'removed')
EXECUTE FUNCTION require_operator('reopens what is settled');

-- People add agents, and only the store's owner adds people.
CREATE OR REPLACE FUNCTION add_login(who text, as_agent bigint, tag text, verifier text) RETURNS text {as owner} $$
DECLARE login text := 'verger~' || who || '~' || left(md5(tag || (SELECT id FROM team)), 8);
BEGIN
    IF NOT pg_has_role(session_user, '{owner name}', 'member') AND NOT (as_agent = 1 AND is_operator()) THEN
        RAISE 'only the role that owns the store can add %', who USING ERRCODE = 'VG003';
    ELSIF octet_length(login) > 63 OR who ~ '~|^#|^[a-z][a-z0-9_-]*\.[0-9]*$' THEN
        RAISE '% is longer than 47 bytes, or looks like the name of an instance; choose another', who USING ERRCODE = 'VG003';
    ELSIF EXISTS (SELECT FROM principals WHERE name = who AND is_agent <> as_agent) THEN
        RAISE '% is the name of %', who, (ARRAY['an agent', 'a person'])[as_agent + 1] USING ERRCODE = 'VG003';
    END IF;
    IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = login) THEN
        EXECUTE format('CREATE ROLE %I LOGIN IN ROLE %I', login, (ARRAY['{people}', '{agents}'])[as_agent + 1]);
    END IF;
    EXECUTE format('ALTER ROLE %I PASSWORD %L', login, verifier);
    INSERT INTO principals (name, is_agent) VALUES (who, as_agent) ON CONFLICT (name) DO UPDATE SET is_gone = 0;
    UPDATE rosters SET fingerprint = '';
    RETURN login;
END $$;

CREATE OR REPLACE FUNCTION drop_logins(who text) RETURNS bigint {as owner} $$
DECLARE login name; dropped bigint := 0;
BEGIN
    IF NOT pg_has_role(session_user, '{owner name}', 'member') AND (is_person(who) OR NOT is_operator()) THEN
        RAISE 'only the role that owns the store can revoke %', who USING ERRCODE = 'VG003';
    END IF;
    FOR login IN SELECT r.rolname FROM pg_roles r JOIN pg_auth_members m ON m.member = r.oid JOIN pg_roles g ON g.oid = m.roleid
                 WHERE g.rolname IN ('{agents}', '{people}') AND split_part(r.rolname, '~', 2) = who LOOP
        -- Its open sessions lose every privilege with it.
        EXECUTE format('DROP ROLE %I', login);
        dropped := dropped + 1;
    END LOOP;
    RETURN dropped;
END $$;

GRANT USAGE ON SCHEMA verger TO {agents}, {people};
GRANT SELECT ON ALL TABLES IN SCHEMA verger TO {agents}, {people};
GRANT UPDATE ON SEQUENCE is_watched TO {people};

DO $$ DECLARE t text; BEGIN
    FOR t IN SELECT tablename FROM pg_tables WHERE schemaname = 'verger' LOOP
        EXECUTE format('ALTER TABLE %I ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY', t);
        EXECUTE format('CREATE POLICY owner ON %I TO %I USING (true)', t, current_user);
        EXECUTE format('CREATE POLICY operator ON %I TO {people} USING (true)', t);
        IF t NOT IN ('team', 'messages') THEN EXECUTE format('GRANT INSERT, UPDATE, DELETE ON %I TO {people}', t); END IF;
    END LOOP;
    FOREACH t IN ARRAY '{team, principals, channels, raises}'::text[] LOOP
        EXECUTE format('CREATE POLICY known ON %I FOR SELECT TO {agents} USING (true)', t);
    END LOOP;
    FOREACH t IN ARRAY '{sessions, activity, fired_habits, schedules, spend, recent_spend,
                         minds, memories, links, postings, formation, habits}'::text[] LOOP
        EXECUTE format('CREATE POLICY own ON %I TO {agents} USING (owns(owner))', t);
    END LOOP;
END $$;

GRANT INSERT, UPDATE, DELETE ON sessions, activity, fired_habits, schedules, minds, memories, links, postings, formation, habits
    TO {agents};
GRANT DELETE ON recent_spend, commands TO {agents};
CREATE POLICY own ON commands TO {agents} USING (owns(agent));
CREATE POLICY own ON grants FOR SELECT TO {agents} USING (agent = me());

GRANT INSERT, UPDATE (is_gone) ON principals TO {agents};
CREATE POLICY start ON principals FOR INSERT TO {agents}
    WITH CHECK (is_agent = 1 AND is_gone = 0 AND name ~ '^[a-z][a-z0-9_-]*\.[0-9]+$' AND may('start', name));
CREATE POLICY retire ON principals FOR UPDATE TO {agents} USING (is_ended_ward(name)) WITH CHECK (is_gone = 1);

GRANT INSERT, UPDATE ON agents TO {agents};
CREATE POLICY own ON agents TO {agents} USING (owns(name));
CREATE POLICY watch ON agents FOR SELECT TO {agents} USING (may_reach('read', name) OR may('start', name));

GRANT INSERT (name, base, number, starter, payer, depth, allowance, brief, ends_at), UPDATE (brief, stage, report)
    ON instances TO {agents};
CREATE POLICY known ON instances FOR SELECT TO {agents} USING (owns(name) OR owns(starter) OR is_ward(name));
CREATE POLICY start ON instances FOR INSERT TO {agents} WITH CHECK (
    is_own(starter) AND starter <> name AND may('start', base) AND name = base || '.' || number AND payer = payer_of(starter)
    AND EXISTS (SELECT FROM principals p WHERE p.name = starter AND p.is_gone = 0));
CREATE POLICY wind_up ON instances FOR UPDATE TO {agents} USING (is_ward(name));

GRANT INSERT (name, opener, keep), UPDATE (is_closed) ON channels TO {agents};
CREATE POLICY open ON channels FOR INSERT TO {agents} WITH CHECK (is_own(opener) AND starts_with(name, '#') AND may('write', name));
CREATE POLICY close ON channels FOR UPDATE TO {agents} USING (is_own(opener)) WITH CHECK (is_closed = 1);

GRANT INSERT (channel, name), UPDATE (has_left) ON members TO {agents};
CREATE POLICY known ON members FOR SELECT TO {agents} USING (is_own(name) OR is_member(channel));
CREATE POLICY invite ON members FOR INSERT TO {agents}
    WITH CHECK (is_open_to_me(channel) AND may_reach('write', name) OR is_own(name) AND has_just_opened(channel));
CREATE POLICY invite_again ON members FOR UPDATE TO {agents}
    USING (is_open_to_me(channel) AND may_reach('write', name)) WITH CHECK (has_left = 0);

GRANT INSERT (sender, origin, address, place, post, voice, re, thread, sent_at, priority, urgency, owes, deadline, refs,
              hops, retry_key, terms, text) ON messages TO {agents}, {people};
GRANT UPDATE (is_withdrawn) ON messages TO {people};
CREATE POLICY as_self ON messages AS RESTRICTIVE FOR INSERT TO {people}
    WITH CHECK (sender = me() AND voice IN ('person', 'outside', 'supervisor') AND (origin IS NULL) = (voice <> 'outside'));
CREATE POLICY read ON messages FOR SELECT TO {agents}
    USING (owns(address) OR owns(sender) OR is_member(address) OR was_delivered(id) OR is_on_board(address));
CREATE POLICY send ON messages FOR INSERT TO {agents} WITH CHECK (
    is_own(sender) AND place = place_of(sender, address) AND CASE voice
        WHEN 'agent' THEN origin IS NULL
        WHEN 'supervisor' THEN origin IS NULL
        WHEN 'schedule' THEN origin IS NULL AND address = sender
        WHEN 'outside' THEN origin = 'schedule' AND address = sender END);

GRANT INSERT (recipient, message, sender, bytes, urgency, rank, is_direct, is_hearsay, is_held, owed, awaited, reminds, due_at, matter),
      UPDATE (stage, is_repeat, strikes, delivered_at, seen_at, owed, awaited, reminds, answer) ON deliveries TO {agents};
CREATE POLICY read ON deliveries FOR SELECT TO {agents} USING (is_own(recipient) OR is_own(sender) OR is_ended_ward(recipient));
CREATE POLICY receive ON deliveries FOR UPDATE TO {agents} USING (is_own(recipient) OR is_ended_ward(recipient));
-- Ranks up to 4, and being awaited, are a person's.
CREATE POLICY send ON deliveries FOR INSERT TO {agents} WITH CHECK (
    is_own(sender) AND may_deliver(message, sender, recipient) AND rank > 4 AND awaited = 0
    AND (urgency < 3 OR is_person(recipient) OR may_reach('interrupt', recipient)));
