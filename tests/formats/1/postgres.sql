CREATE ROLE verger_TEAMTEAM_agents;
CREATE ROLE verger_TEAMTEAM_people;
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = on;
CREATE SCHEMA verger;
CREATE FUNCTION verger.acts_for(who text) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$ BEGIN
    RETURN coalesce(is_own(who) OR is_ended_ward(who), false);
END $$;
CREATE FUNCTION verger.add_login(who text, as_agent bigint, tag text, verifier text) RETURNS text
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $_$
DECLARE login text := 'verger~' || who || '~' || left(md5(tag || (SELECT id FROM team)), 8);
BEGIN
    IF NOT pg_has_role(session_user, 'owner', 'member') AND NOT (as_agent = 1 AND is_operator()) THEN
        RAISE 'only the role that owns the store can add %', who USING ERRCODE = 'VG003';
    ELSIF octet_length(login) > 63 OR who ~ '~|^#|^[a-z][a-z0-9_-]*\.[0-9]*$' THEN
        RAISE '% is longer than 47 bytes, or looks like the name of an instance; choose another', who USING ERRCODE = 'VG003';
    ELSIF EXISTS (SELECT FROM principals WHERE name = who AND is_agent <> as_agent) THEN
        RAISE '% is the name of %', who, (ARRAY['an agent', 'a person'])[as_agent + 1] USING ERRCODE = 'VG003';
    END IF;
    IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = login) THEN
        EXECUTE format('CREATE ROLE %I LOGIN IN ROLE %I', login, (ARRAY['verger_TEAMTEAM_people', 'verger_TEAMTEAM_agents'])[as_agent + 1]);
    END IF;
    EXECUTE format('ALTER ROLE %I PASSWORD %L', login, verifier);
    INSERT INTO principals (name, is_agent) VALUES (who, as_agent) ON CONFLICT (name) DO UPDATE SET is_gone = 0;
    UPDATE rosters SET fingerprint = '';
    RETURN login;
END $_$;
CREATE FUNCTION verger.announce(whom text) RETURNS bigint
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$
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
CREATE FUNCTION verger.answer_proposal(text, bigint, text, text, bigint, bigint) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $_$ BEGIN
             IF (may_answer($1, $2, $3) OR is_operator()) IS NOT TRUE THEN
                 RAISE '% is not for this role', lower('ANSWER_PROPOSAL') USING ERRCODE = 'insufficient_privilege';
             END IF;
              UPDATE proposals SET status = $3, answered_by = $1, why = $4, answered_at = $5, answered_in = $6,
             edition = CASE WHEN $3 = 'accepted' AND kind IN ('decision', 'learning') THEN 1 + coalesce(
                 (SELECT edition FROM proposals WHERE edition IS NOT NULL ORDER BY edition DESC LIMIT 1), 0) END
         WHERE id = $2;
         END $_$;
CREATE FUNCTION verger.begin_write(alone bigint, known bigint, who text, lease bigint, counted bigint) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$
DECLARE watched bigint;
BEGIN
    IF alone = 1 THEN PERFORM pg_advisory_xact_lock(130178083153266); ELSE PERFORM pg_advisory_xact_lock_shared(130178083153266); END IF;
    IF known <> (SELECT format FROM team) THEN RAISE 'its format has changed' USING ERRCODE = 'VG002'; END IF;
    IF who IS NULL THEN RETURN; END IF;
    UPDATE agents SET writes = counted, heard_at = clock()
    WHERE name = who AND is_own(who) AND epoch = lease AND barred < counted RETURNING watched_until - heard_at INTO watched;
    IF NOT FOUND THEN RAISE 'superseded' USING ERRCODE = 'VG001'; END IF;
    IF watched > 0 THEN PERFORM pg_notify('verger>' || who, ''); END IF;
END $$;
CREATE FUNCTION verger.charge_day(text, bigint, text, bigint, bigint) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $_$ BEGIN
             IF (may_charge($1, least($2, $4, $5)) OR is_operator()) IS NOT TRUE THEN
                 RAISE '% is not for this role', lower('CHARGE_DAY') USING ERRCODE = 'insufficient_privilege';
             END IF;
              INSERT INTO spend (owner, cost, day, input_tokens, output_tokens)
         VALUES (coalesce((SELECT payer FROM instances WHERE name = $1), $1), $2, $3, $4, $5)
         ON CONFLICT (day, owner) DO UPDATE SET cost = spend.cost + $2,
             input_tokens = spend.input_tokens + $4, output_tokens = spend.output_tokens + $5;
         END $_$;
CREATE FUNCTION verger.charge_instances(text, bigint) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $_$ BEGIN
             IF (may_charge($1, $2) OR is_operator()) IS NOT TRUE THEN
                 RAISE '% is not for this role', lower('CHARGE_INSTANCES') USING ERRCODE = 'insufficient_privilege';
             END IF;
              WITH RECURSIVE chain (name) AS (
             SELECT name FROM instances WHERE name = $1
             UNION SELECT i.starter FROM instances i JOIN chain ON chain.name = i.name)
         UPDATE instances SET spent = spent + $2 WHERE name IN (SELECT name FROM chain);
         END $_$;
CREATE FUNCTION verger.charge_minute(text, bigint, bigint) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $_$ BEGIN
             IF (may_charge($1, $2) OR is_operator()) IS NOT TRUE THEN
                 RAISE '% is not for this role', lower('CHARGE_MINUTE') USING ERRCODE = 'insufficient_privilege';
             END IF;
              INSERT INTO recent_spend (owner, cost, minute)
         VALUES (coalesce((SELECT payer FROM instances WHERE name = $1), $1), $2, $3 / 60000)
         ON CONFLICT (owner, minute) DO UPDATE SET cost = recent_spend.cost + $2;
         END $_$;
CREATE FUNCTION verger.claim_task(bigint, text, bigint) RETURNS TABLE(c0 bigint)
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $_$ BEGIN
             IF (is_own($2) AND is_present($2) OR is_operator()) IS NOT TRUE THEN
                 RAISE '% is not for this role', lower('CLAIM_TASK') USING ERRCODE = 'insufficient_privilege';
             END IF;
             RETURN QUERY UPDATE tasks SET assignee = $2, moved_by = $2, status = 'active', claimed_at = $3
         WHERE id = $1 AND (status = 'ready' OR status = 'active' AND assignee = $2) RETURNING id;
         END $_$;
CREATE FUNCTION verger.clock() RETURNS bigint
    LANGUAGE sql
    RETURN ((date_part('epoch'::text, clock_timestamp()) * (1000)::double precision))::bigint;
CREATE FUNCTION verger.count_instances(text, text) RETURNS TABLE(c0 bigint, c1 bigint)
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $_$ BEGIN
             IF (may('start', $1) OR is_operator()) IS NOT TRUE THEN
                 RAISE '% is not for this role', lower('COUNT_INSTANCES') USING ERRCODE = 'insufficient_privilege';
             END IF;
             RETURN QUERY SELECT (SELECT coalesce(max(number), 0) + 1 FROM instances WHERE base = $1),
                (SELECT count(*) FROM instances WHERE stage = 'live' AND payer = $2);
         END $_$;
CREATE FUNCTION verger.count_post(text) RETURNS TABLE(c0 bigint, c1 boolean)
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $_$ BEGIN
             IF (is_member($1) AND may('write', $1) OR is_operator()) IS NOT TRUE THEN
                 RAISE '% is not for this role', lower('COUNT_POST') USING ERRCODE = 'insufficient_privilege';
             END IF;
             RETURN QUERY UPDATE channels SET posts = posts + 1 WHERE name = $1 RETURNING posts, posts > keep;
         END $_$;
CREATE FUNCTION verger.drop_logins(who text) RETURNS bigint
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$
DECLARE login name; dropped bigint := 0;
BEGIN
    IF NOT pg_has_role(session_user, 'owner', 'member') AND (is_person(who) OR NOT is_operator()) THEN
        RAISE 'only the role that owns the store can revoke %', who USING ERRCODE = 'VG003';
    END IF;
    FOR login IN SELECT r.rolname FROM pg_roles r JOIN pg_auth_members m ON m.member = r.oid JOIN pg_roles g ON g.oid = m.roleid
                 WHERE g.rolname IN ('verger_TEAMTEAM_agents', 'verger_TEAMTEAM_people') AND split_part(r.rolname, '~', 2) = who LOOP
        -- Its open sessions lose every privilege with it.
        EXECUTE format('DROP ROLE %I', login);
        dropped := dropped + 1;
    END LOOP;
    RETURN dropped;
END $$;
CREATE FUNCTION verger.find_messages(text, text, text, bigint, bigint) RETURNS TABLE(c0 bigint)
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    SET enable_bitmapscan TO 'on'
    AS $_$ BEGIN
             IF (is_own($1) OR is_operator()) IS NOT TRUE THEN
                 RAISE '% is not for this role', lower('FIND_MESSAGES') USING ERRCODE = 'insufficient_privilege';
             END IF;
             RETURN QUERY WITH top AS (SELECT least($4 - 1, (SELECT id FROM messages ORDER BY id DESC LIMIT 1)) AS id)
     SELECT found.id FROM (
         SELECT ' @' || n AS tag, $4 AS below FROM top, generate_series(id / 2048, id / 2048 - 1, -1) n
         UNION ALL SELECT ' %' || n, (id / 2048 - 1) * 2048 FROM top, generate_series(id / 65536, 0, -1) n
     ) stretch, LATERAL (
         SELECT id FROM messages
         WHERE string_to_array(terms || ' @' || (id / 2048)::text || ' %' || (id / 65536)::text, ' ') @> string_to_array($2 || tag, ' ')
         AND string_to_array(terms || ' @' || (id / 2048)::text || ' %' || (id / 65536)::text, ' ') && string_to_array($3, ' ')
         AND id + 0 < below AND is_withdrawn = 0 AND (sender = $1 OR address = $1
             OR is_on_board(address) OR address IN (SELECT channel FROM members WHERE name = $1 AND has_left = 0))
         ORDER BY id + 0 DESC LIMIT $5
     ) found LIMIT $5;
         END $_$;
CREATE FUNCTION verger.glimpses(text, bigint, text, bigint) RETURNS TABLE(c0 bigint, c1 bigint, c2 text)
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $_$ BEGIN
             IF (is_own($1) OR may('read', $1) OR is_ward($1) OR is_operator()) IS NOT TRUE THEN
                 RAISE '% is not for this role', lower('GLIMPSES') USING ERRCODE = 'insufficient_privilege';
             END IF;
             RETURN QUERY SELECT number, at, public FROM activity WHERE owner = $1 AND number < $2 AND lower(public) LIKE $3 ESCAPE '\'
         ORDER BY number DESC LIMIT $4;
         END $_$;
CREATE FUNCTION verger.has_hand_in(job bigint) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$ BEGIN
    IF steers(job) OR EXISTS (SELECT FROM tasks WHERE id = job AND is_own(moved_by)) THEN RETURN true; END IF;
    RETURN EXISTS (SELECT FROM tasks WHERE parent = job AND is_own(moved_by));
END $$;
CREATE FUNCTION verger.has_just_opened(place text) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$ BEGIN
    RETURN EXISTS (SELECT FROM channels WHERE name = place AND is_own(opener))
        AND NOT EXISTS (SELECT FROM members WHERE channel = place);
END $$;
CREATE FUNCTION verger.is_awaited(text) RETURNS TABLE(c0 boolean)
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $_$ BEGIN
             IF (true OR is_operator()) IS NOT TRUE THEN
                 RAISE '% is not for this role', lower('IS_AWAITED') USING ERRCODE = 'insufficient_privilege';
             END IF;
             RETURN QUERY SELECT EXISTS (SELECT 1 FROM deliveries WHERE recipient = $1 AND awaited = 1 AND delivered_at IS NOT NULL);
         END $_$;
CREATE FUNCTION verger.is_ended_ward(who text) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$ BEGIN
    RETURN EXISTS (SELECT FROM instances WHERE name = who AND stage <> 'live') AND is_ward(who);
END $$;
CREATE FUNCTION verger.is_member(place text) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$ BEGIN
    RETURN EXISTS (SELECT FROM members WHERE channel = place AND name >= me() AND name < me() || '/'
                   AND has_left = 0
                   AND (name = me() OR EXISTS (SELECT FROM instances i WHERE i.name = members.name AND base = me() AND stage = 'live')));
END $$;
CREATE FUNCTION verger.is_on_board(place text) RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE COST 0.0001
    AS $$ BEGIN
    RETURN rtrim(place, '0123456789') = '#task/';
END $$;
CREATE FUNCTION verger.is_open_to_me(place text) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$ BEGIN
    RETURN is_member(place) AND EXISTS (SELECT FROM channels WHERE name = place AND is_closed = 0);
END $$;
CREATE FUNCTION verger.is_operator() RETURNS boolean
    LANGUAGE sql STABLE
    RETURN (pg_has_role(SESSION_USER, 'verger_TEAMTEAM_people'::name, 'member'::text) OR pg_has_role(SESSION_USER, 'owner'::name, 'member'::text));
CREATE FUNCTION verger.me() RETURNS text
    LANGUAGE sql STABLE
    RETURN split_part((SESSION_USER)::text, '~'::text, 2);
CREATE FUNCTION verger.is_own(who text) RETURNS boolean
    LANGUAGE sql STABLE
    RETURN ((who = verger.me()) OR (rtrim(who, '0123456789'::text) = (verger.me() || '.'::text)));
CREATE FUNCTION verger.is_person(who text) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$ BEGIN
    RETURN EXISTS (SELECT FROM principals WHERE name = who AND is_agent = 0);
END $$;
CREATE FUNCTION verger.is_present(who text) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$ BEGIN
    RETURN EXISTS (SELECT FROM principals WHERE name = who AND is_gone = 0);
END $$;
CREATE FUNCTION verger.is_ward(who text) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$
DECLARE above text := (SELECT starter FROM instances WHERE name = who);
BEGIN
    RETURN above IS NOT NULL AND (is_own(who) OR is_own(above) OR is_ward(above));
END $$;
CREATE FUNCTION verger.lapse_deadlines(text, bigint) RETURNS TABLE(c0 bigint, c1 text, c2 text, c3 text)
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $_$ BEGIN
             IF (is_own($1) OR is_operator()) IS NOT TRUE THEN
                 RAISE '% is not for this role', lower('LAPSE_DEADLINES') USING ERRCODE = 'insufficient_privilege';
             END IF;
             RETURN QUERY UPDATE deliveries SET due_at = NULL, urgency = CASE WHEN urgency = 0 THEN 2 ELSE urgency END
         WHERE owed = 1 AND due_at IS NOT NULL AND due_at <= $2 AND $1 IN (sender, recipient)
         RETURNING message, recipient, sender, (SELECT owes FROM messages WHERE id = message);
         END $_$;
CREATE FUNCTION verger.may(act text, whom text) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $_$ BEGIN
    RETURN EXISTS (SELECT FROM grants WHERE agent = me() AND verb = act
                   AND (whom ~ pattern OR substring(whom FROM '^([a-z][a-z0-9_-]*)\.[0-9]+$') ~ pattern));
END $_$;
CREATE FUNCTION verger.may_answer(who text, proposal bigint, verdict text) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$
DECLARE p proposals;
BEGIN
    SELECT * INTO p FROM proposals WHERE id = proposal AND status = 'pending' AND is_own(who);
    IF NOT FOUND OR verdict NOT IN ('accepted', 'rejected', 'withdrawn') THEN RETURN false; END IF;
    IF verdict = 'withdrawn' THEN RETURN acts_for(p.asker); END IF;
    IF p.supersedes IS NOT NULL AND verdict = 'accepted' THEN
        RETURN who IN (p.judge, p.asker) AND p.kind IN ('decision', 'learning')
            AND EXISTS (SELECT FROM proposals WHERE id = p.supersedes AND status = 'accepted' AND edition IS NOT NULL AND answered_by = who);
    END IF;
    RETURN who = p.judge AND NOT is_own(p.asker);
END $$;
CREATE FUNCTION verger.may_call_in(channel text, mail bigint, reader text) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$ BEGIN
    RETURN EXISTS (SELECT FROM tasks WHERE id = task_of(channel) AND reader IN (author, assignee)) OR may_reach('write', reader)
        OR EXISTS (SELECT FROM task_changes WHERE task = task_of(channel) AND owner = reader AND (field = 'assignee' OR value = 'reopened'))
        OR EXISTS (SELECT FROM messages WHERE id = (SELECT re FROM messages WHERE id = mail) AND place = channel AND sender = reader);
END $$;
CREATE FUNCTION verger.may_charge(who text, amount bigint) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$ BEGIN
    RETURN amount >= 0 AND (who = me() OR is_own(who) AND EXISTS (SELECT FROM instances WHERE name = who AND stage <> 'removed'));
END $$;
CREATE FUNCTION verger.may_comment(place text) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$ BEGIN
    RETURN EXISTS (SELECT FROM tasks WHERE id = task_of(place)) AND (may('write', place) OR has_hand_in(task_of(place)));
END $$;
CREATE FUNCTION verger.may_deliver(mail bigint, author text, reader text) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$
DECLARE addressed text := (SELECT address FROM messages WHERE id = mail AND sender = author);
BEGIN
    IF addressed = reader THEN RETURN true; END IF;
    IF is_on_board(addressed) THEN RETURN may_call_in(addressed, mail, reader); END IF;
    RETURN is_open_to_me(addressed) AND EXISTS (SELECT FROM members WHERE channel = addressed AND name = reader AND has_left = 0);
END $$;
CREATE FUNCTION verger.may_reach(act text, whom text) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$ BEGIN
    IF is_own(whom) OR may(act, whom) THEN RETURN true; END IF;
    RETURN EXISTS (SELECT FROM instances WHERE name = whom AND is_own(starter)
                   OR act = 'write' AND stage = 'live' AND starter = whom AND is_own(name));
END $$;
CREATE FUNCTION verger.may_settle(matter text) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $_$
DECLARE number bigint := substring(matter FROM '/([0-9]{1,18})$');
BEGIN
    IF starts_with(matter, 'task/') THEN RETURN steers(number); END IF;
    RETURN EXISTS (SELECT FROM proposals WHERE id = number AND status <> 'pending' AND is_own(answered_by));
END $_$;
CREATE FUNCTION verger.may_write(whom text) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$ BEGIN
    IF NOT starts_with(whom, '#') AND EXISTS (SELECT FROM grants WHERE agent = me() AND verb = 'write' AND whom ~ pattern) THEN
        RETURN true;
    END IF;
    IF is_on_board(whom) THEN RETURN is_operator() OR may_comment(whom); END IF;
    IF starts_with(whom, '#') THEN RETURN is_operator() OR may('write', whom) AND is_open_to_me(whom); END IF;
    RETURN may_reach('write', whom) OR is_operator();
END $$;
CREATE FUNCTION verger.owns(who text) RETURNS boolean
    LANGUAGE plpgsql STABLE COST 0.0001
    AS $$ BEGIN
    RETURN verger.is_own(who);
END $$;
CREATE FUNCTION verger.payer_of(who text) RETURNS text
    LANGUAGE plpgsql STABLE SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$ BEGIN
    RETURN coalesce((SELECT payer FROM instances WHERE name = who), who);
END $$;
CREATE FUNCTION verger.place_of(sender text, address text) RETURNS text
    LANGUAGE sql IMMUTABLE
    RETURN CASE WHEN starts_with(address, '#'::text) THEN address WHEN ((sender COLLATE "C") < address) THEN ((sender || ' '::text) || address) ELSE ((address || ' '::text) || sender) END;
CREATE FUNCTION verger.prune_latest_posts(text, bigint) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $_$ BEGIN
             IF (true OR is_operator()) IS NOT TRUE THEN
                 RAISE '% is not for this role', lower('PRUNE_LATEST_POSTS') USING ERRCODE = 'insufficient_privilege';
             END IF;
              DELETE FROM messages WHERE id IN (
                 SELECT id FROM messages WHERE place = $1 AND post IS NOT NULL
                 AND post <= (SELECT posts - keep FROM channels WHERE name = $1) ORDER BY post DESC LIMIT $2)
             AND NOT EXISTS (SELECT 1 FROM deliveries d WHERE d.message = messages.id
                 AND (d.owed = 1 OR d.awaited = 1 OR d.stage <> 'cancelled' AND (d.stage <> 'kept' OR d.seen_at IS NULL)));
         END $_$;
CREATE FUNCTION verger.prune_mail(text, bigint) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $_$ BEGIN
             IF ($2 >= 50000 AND (is_own($1) OR is_person($1)) OR is_operator()) IS NOT TRUE THEN
                 RAISE '% is not for this role', lower('PRUNE_MAIL') USING ERRCODE = 'insufficient_privilege';
             END IF;
              DELETE FROM messages WHERE id IN (
             SELECT message FROM deliveries WHERE recipient = $1 AND is_direct = 1 AND owed = 0
             AND (stage = 'kept' AND seen_at IS NOT NULL OR stage = 'cancelled')
             AND message <= (SELECT message FROM deliveries WHERE recipient = $1 ORDER BY message DESC LIMIT 1 OFFSET $2));
         END $_$;
CREATE FUNCTION verger.prune_oldest_posts(text, bigint) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $_$ BEGIN
             IF (true OR is_operator()) IS NOT TRUE THEN
                 RAISE '% is not for this role', lower('PRUNE_OLDEST_POSTS') USING ERRCODE = 'insufficient_privilege';
             END IF;
              DELETE FROM messages WHERE id IN (
                 SELECT id FROM messages WHERE place = $1 AND post IS NOT NULL
                 AND post <= (SELECT posts - keep FROM channels WHERE name = $1) ORDER BY post ASC LIMIT $2)
             AND NOT EXISTS (SELECT 1 FROM deliveries d WHERE d.message = messages.id
                 AND (d.owed = 1 OR d.awaited = 1 OR d.stage <> 'cancelled' AND (d.stage <> 'kept' OR d.seen_at IS NULL)));
         END $_$;
CREATE FUNCTION verger.queue_length(text) RETURNS TABLE(c0 bigint)
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $_$ BEGIN
             IF (true OR is_operator()) IS NOT TRUE THEN
                 RAISE '% is not for this role', lower('QUEUE_LENGTH') USING ERRCODE = 'insufficient_privilege';
             END IF;
             RETURN QUERY SELECT count(*) FROM deliveries WHERE recipient = $1 AND stage = 'queued' AND is_direct = 1;
         END $_$;
CREATE FUNCTION verger.release_debtors(text) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $_$ BEGIN
             IF (is_ended_ward($1) OR is_operator()) IS NOT TRUE THEN
                 RAISE '% is not for this role', lower('RELEASE_DEBTORS') USING ERRCODE = 'insufficient_privilege';
             END IF;
              UPDATE deliveries SET owed = 0 WHERE sender = $1 AND owed = 1;
         END $_$;
CREATE FUNCTION verger.require_excuse() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$ BEGIN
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
CREATE FUNCTION verger.require_operator() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$ BEGIN
    IF NOT is_operator() THEN RAISE 'only an operator %', TG_ARGV[0] USING ERRCODE = 'insufficient_privilege'; END IF;
    RETURN NEW;
END $$;
CREATE FUNCTION verger.review_task(bigint, text) RETURNS TABLE(c0 text)
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $_$ BEGIN
             IF (is_own($2) OR is_operator()) IS NOT TRUE THEN
                 RAISE '% is not for this role', lower('REVIEW_TASK') USING ERRCODE = 'insufficient_privilege';
             END IF;
             RETURN QUERY UPDATE tasks SET status = due.state, moved_by = $2, is_reminded = 0 FROM (
             SELECT CASE WHEN above = 'blocked' OR worst = 2 THEN 'blocked'
                         WHEN above = 'waiting' OR worst = 1 THEN 'waiting'
                         WHEN assignee IS NULL THEN 'ready' ELSE 'active' END AS state
             FROM (SELECT t.assignee, (SELECT p.status FROM tasks p WHERE p.id = t.parent) AS above,
                          (SELECT max((SELECT CASE WHEN n.status IN ('blocked', 'failed', 'stopped') THEN 2
                                                   WHEN n.status = 'done' THEN 0 ELSE 1 END FROM tasks n WHERE n.id = d.needs))
                           FROM dependencies d WHERE d.task = $1) AS worst
                   FROM tasks t WHERE t.id = $1) facts) due
         WHERE id = $1 AND ended_at IS NULL AND status <> due.state RETURNING status;
         END $_$;
CREATE FUNCTION verger.sees_proposal(kind text, edition bigint, asker text, judge text) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$ BEGIN
    RETURN kind = 'decision' OR edition IS NOT NULL OR is_own(judge) IS TRUE OR acts_for(asker);
END $$;
CREATE FUNCTION verger.settle_matter(text, bigint) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $_$ BEGIN
             IF (may_settle($1) OR is_operator()) IS NOT TRUE THEN
                 RAISE '% is not for this role', lower('SETTLE_MATTER') USING ERRCODE = 'insufficient_privilege';
             END IF;
              UPDATE deliveries SET owed = 0, answer = $2,
             stage = CASE WHEN stage = 'queued' AND matter LIKE 'proposal/%' THEN 'cancelled' ELSE stage END
         WHERE matter = $1 AND owed = 1 AND matter IS NOT NULL;
         END $_$;
CREATE FUNCTION verger.steers(job bigint) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$
DECLARE t record;
BEGIN
    SELECT author, assignee, parent INTO t FROM tasks WHERE id = job;
    IF NOT FOUND THEN RETURN false; END IF;
    RETURN is_own(t.author) OR acts_for(t.assignee) OR steers(t.parent);
END $$;
CREATE FUNCTION verger.supersede(bigint) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $_$ BEGIN
             IF (true OR is_operator()) IS NOT TRUE THEN
                 RAISE '% is not for this role', lower('SUPERSEDE') USING ERRCODE = 'insufficient_privilege';
             END IF;
              UPDATE proposals SET status = 'superseded', edition = (SELECT edition FROM proposals WHERE id = $1)
         WHERE status = 'accepted' AND edition IS NOT NULL
         AND id = (SELECT supersedes FROM proposals WHERE id = $1 AND edition IS NOT NULL);
         END $_$;
CREATE FUNCTION verger.task_of(place text) RETURNS bigint
    LANGUAGE sql IMMUTABLE
    RETURN ("substring"(place, '^#task/([1-9][0-9]{0,17})$'::text))::bigint;
CREATE FUNCTION verger.team_spend(text, bigint) RETURNS TABLE(c0 bigint)
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $_$ BEGIN
             IF ($2 = 0 OR is_operator()) IS NOT TRUE THEN
                 RAISE '% is not for this role', lower('TEAM_SPEND') USING ERRCODE = 'insufficient_privilege';
             END IF;
             RETURN QUERY SELECT CAST(coalesce(sum(cost), 0) AS BIGINT) FROM spend WHERE day = $1
         HAVING $2 = 1 OR EXISTS (SELECT 1 FROM rosters WHERE has_team_cap = 1);
         END $_$;
CREATE FUNCTION verger.tell_views() RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$ BEGIN
    IF (SELECT last_value FROM is_watched) = 1 THEN PERFORM setval('is_watched', 0), pg_notify('verger>', ''); END IF;
END $$;
CREATE FUNCTION verger.use_approval(text, text, bigint) RETURNS TABLE(c0 bigint)
    LANGUAGE plpgsql SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $_$ BEGIN
             IF (is_own($1) OR is_operator()) IS NOT TRUE THEN
                 RAISE '% is not for this role', lower('USE_APPROVAL') USING ERRCODE = 'insufficient_privilege';
             END IF;
             RETURN QUERY UPDATE proposals SET status = 'used' WHERE status = 'accepted' AND id = (
             SELECT id FROM proposals WHERE asker = $1 AND status = 'accepted' AND kind = 'call' AND text = $2
             AND answered_at > $3 LIMIT 1)
         RETURNING id;
         END $_$;
CREATE FUNCTION verger.was_delivered(mail bigint) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER COST 0.0001
    SET search_path TO 'verger', 'pg_temp'
    AS $$ BEGIN
    RETURN EXISTS (SELECT FROM deliveries WHERE message = mail AND is_own(recipient));
END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE verger.activity (
    owner text NOT NULL COLLATE pg_catalog."C",
    number bigint NOT NULL,
    session bigint NOT NULL,
    at bigint NOT NULL,
    body text NOT NULL COLLATE pg_catalog."C",
    public text COLLATE pg_catalog."C",
    context bigint DEFAULT 0 NOT NULL
);
ALTER TABLE ONLY verger.activity FORCE ROW LEVEL SECURITY;
CREATE TABLE verger.agents (
    name text NOT NULL COLLATE pg_catalog."C",
    epoch bigint NOT NULL,
    host text NOT NULL COLLATE pg_catalog."C",
    host_name text NOT NULL COLLATE pg_catalog."C",
    status text COLLATE pg_catalog."C",
    state_since bigint,
    reserved bigint DEFAULT 0 NOT NULL,
    hops bigint DEFAULT 0 NOT NULL,
    told_of_hops bigint DEFAULT 0 NOT NULL,
    writes bigint DEFAULT 0 NOT NULL,
    barred bigint DEFAULT 0 NOT NULL,
    heard_at bigint,
    lease_life bigint DEFAULT 0 NOT NULL,
    watched_until bigint DEFAULT 0 NOT NULL
)
WITH (fillfactor='30');
ALTER TABLE ONLY verger.agents FORCE ROW LEVEL SECURITY;
CREATE TABLE verger.channels (
    name text NOT NULL COLLATE pg_catalog."C",
    opener text NOT NULL COLLATE pg_catalog."C",
    keep bigint NOT NULL,
    posts bigint DEFAULT 0 NOT NULL,
    is_closed bigint DEFAULT 0 NOT NULL,
    CONSTRAINT channels_name_check CHECK ((name ~ '^#[a-z0-9][a-z0-9/._-]{0,63}$'::text))
);
ALTER TABLE ONLY verger.channels FORCE ROW LEVEL SECURITY;
CREATE TABLE verger.commands (
    id bigint NOT NULL,
    sender text NOT NULL COLLATE pg_catalog."C",
    agent text NOT NULL COLLATE pg_catalog."C",
    is_urgent bigint NOT NULL,
    body text NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE ONLY verger.commands FORCE ROW LEVEL SECURITY;
ALTER TABLE verger.commands ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME verger.commands_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE verger.deliveries (
    recipient text NOT NULL COLLATE pg_catalog."C",
    message bigint NOT NULL,
    sender text NOT NULL COLLATE pg_catalog."C",
    bytes bigint NOT NULL,
    urgency bigint DEFAULT 2 NOT NULL,
    rank bigint DEFAULT 7 NOT NULL,
    is_direct bigint DEFAULT 1 NOT NULL,
    is_hearsay bigint DEFAULT 0 NOT NULL,
    is_held bigint DEFAULT 0 NOT NULL,
    stage text DEFAULT 'queued'::text NOT NULL COLLATE pg_catalog."C",
    is_repeat bigint DEFAULT 0 NOT NULL,
    strikes bigint DEFAULT 0 NOT NULL,
    delivered_at bigint,
    seen_at bigint,
    owed bigint DEFAULT 0 NOT NULL,
    awaited bigint DEFAULT 0 NOT NULL,
    reminds bigint DEFAULT 0 NOT NULL,
    due_at bigint,
    answer bigint,
    matter text COLLATE pg_catalog."C",
    CONSTRAINT deliveries_check CHECK ((((urgency >= 0) AND (urgency <= 3)) AND ((bytes >= 0) AND (bytes <= 1000000))))
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='20000');
ALTER TABLE ONLY verger.deliveries FORCE ROW LEVEL SECURITY;
CREATE TABLE verger.dependencies (
    task bigint NOT NULL,
    needs bigint NOT NULL
);
ALTER TABLE ONLY verger.dependencies FORCE ROW LEVEL SECURITY;
CREATE TABLE verger.fired_habits (
    owner text NOT NULL COLLATE pg_catalog."C",
    habit text NOT NULL COLLATE pg_catalog."C",
    fired_at bigint NOT NULL
);
ALTER TABLE ONLY verger.fired_habits FORCE ROW LEVEL SECURITY;
CREATE TABLE verger.formation (
    owner text NOT NULL COLLATE pg_catalog."C",
    step bigint NOT NULL,
    memory bigint NOT NULL,
    role text COLLATE pg_catalog."C"
);
ALTER TABLE ONLY verger.formation FORCE ROW LEVEL SECURITY;
CREATE TABLE verger.grants (
    agent text NOT NULL COLLATE pg_catalog."C",
    verb text NOT NULL COLLATE pg_catalog."C",
    pattern text NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE ONLY verger.grants FORCE ROW LEVEL SECURITY;
CREATE TABLE verger.habits (
    owner text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    body text NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE ONLY verger.habits FORCE ROW LEVEL SECURITY;
CREATE TABLE verger.instances (
    name text NOT NULL COLLATE pg_catalog."C",
    base text NOT NULL COLLATE pg_catalog."C",
    number bigint NOT NULL,
    starter text NOT NULL COLLATE pg_catalog."C",
    payer text NOT NULL COLLATE pg_catalog."C",
    depth bigint NOT NULL,
    allowance bigint NOT NULL,
    spent bigint DEFAULT 0 NOT NULL,
    brief bigint NOT NULL,
    ends_at bigint NOT NULL,
    stage text DEFAULT 'live'::text NOT NULL COLLATE pg_catalog."C",
    report text COLLATE pg_catalog."C"
);
ALTER TABLE ONLY verger.instances FORCE ROW LEVEL SECURITY;
CREATE UNLOGGED SEQUENCE verger.is_watched
    START WITH 0
    INCREMENT BY 1
    MINVALUE 0
    NO MAXVALUE
    CACHE 1;
CREATE UNLOGGED SEQUENCE verger.last_pause
    START WITH 0
    INCREMENT BY 1
    MINVALUE 0
    NO MAXVALUE
    CACHE 1;
CREATE TABLE verger.links (
    owner text NOT NULL COLLATE pg_catalog."C",
    memory bigint NOT NULL,
    other bigint NOT NULL
);
ALTER TABLE ONLY verger.links FORCE ROW LEVEL SECURITY;
CREATE TABLE verger.members (
    channel text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    is_declared bigint DEFAULT 0 NOT NULL,
    has_left bigint DEFAULT 0 NOT NULL
);
ALTER TABLE ONLY verger.members FORCE ROW LEVEL SECURITY;
CREATE TABLE verger.memories (
    owner text NOT NULL COLLATE pg_catalog."C",
    id bigint NOT NULL,
    cortex text NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    glow bigint NOT NULL,
    digest bigint NOT NULL,
    model text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    text text NOT NULL COLLATE pg_catalog."C",
    vector text COLLATE pg_catalog."C"
);
ALTER TABLE ONLY verger.memories FORCE ROW LEVEL SECURITY;
CREATE TABLE verger.messages (
    id bigint NOT NULL,
    sender text NOT NULL COLLATE pg_catalog."C",
    origin text COLLATE pg_catalog."C",
    address text NOT NULL COLLATE pg_catalog."C",
    place text NOT NULL COLLATE pg_catalog."C",
    post bigint,
    voice text NOT NULL COLLATE pg_catalog."C",
    re bigint,
    thread bigint,
    sent_at bigint NOT NULL,
    priority bigint DEFAULT 3 NOT NULL,
    urgency bigint DEFAULT 2 NOT NULL,
    owes text DEFAULT 'nothing'::text NOT NULL COLLATE pg_catalog."C",
    deadline bigint,
    refs text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    hops bigint DEFAULT 0 NOT NULL,
    is_withdrawn bigint DEFAULT 0 NOT NULL,
    retry_key text COLLATE pg_catalog."C",
    terms text COLLATE pg_catalog."C",
    text text NOT NULL COLLATE pg_catalog."C",
    CONSTRAINT messages_check CHECK (((owes = ANY (ARRAY['nothing'::text, 'ack'::text, 'reply'::text, 'report'::text])) AND ((priority >= 1) AND (priority <= 4)) AND ((urgency >= 0) AND (urgency <= 3)) AND ((hops >= 0) AND (hops <= 1000000000)) AND (length(sender) <= 64) AND (length(text) <= 1000000) AND (length(refs) <= 100000)))
);
ALTER TABLE ONLY verger.messages FORCE ROW LEVEL SECURITY;
ALTER TABLE verger.messages ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME verger.messages_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE verger.minds (
    owner text NOT NULL COLLATE pg_catalog."C",
    secret bigint NOT NULL,
    last_id bigint DEFAULT 0 NOT NULL,
    memories bigint DEFAULT 0 NOT NULL,
    total_length bigint DEFAULT 0 NOT NULL,
    habits_version bigint DEFAULT 0 NOT NULL,
    prompted text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    prompts bigint DEFAULT 0 NOT NULL
);
ALTER TABLE ONLY verger.minds FORCE ROW LEVEL SECURITY;
CREATE TABLE verger.postings (
    owner text NOT NULL COLLATE pg_catalog."C",
    term bigint NOT NULL,
    block bigint NOT NULL,
    entries text NOT NULL COLLATE pg_catalog."C"
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY verger.postings FORCE ROW LEVEL SECURITY;
CREATE TABLE verger.principals (
    name text NOT NULL COLLATE pg_catalog."C",
    is_agent bigint NOT NULL,
    is_gone bigint DEFAULT 0 NOT NULL,
    CONSTRAINT principals_name_check CHECK ((length(name) <= 64))
);
ALTER TABLE ONLY verger.principals FORCE ROW LEVEL SECURITY;
CREATE TABLE verger.proposals (
    id bigint NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    status text DEFAULT 'pending'::text NOT NULL COLLATE pg_catalog."C",
    asker text NOT NULL COLLATE pg_catalog."C",
    asked_at bigint NOT NULL,
    asked_in bigint,
    judge text COLLATE pg_catalog."C",
    supersedes bigint,
    answered_by text COLLATE pg_catalog."C",
    answered_at bigint,
    answered_in bigint,
    edition bigint,
    why text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    terms text NOT NULL COLLATE pg_catalog."C",
    rationale text NOT NULL COLLATE pg_catalog."C",
    text text NOT NULL COLLATE pg_catalog."C",
    CONSTRAINT proposals_check CHECK (((kind = ANY (ARRAY['plan'::text, 'call'::text, 'decision'::text, 'learning'::text])) AND (status = ANY (ARRAY['pending'::text, 'accepted'::text, 'rejected'::text, 'withdrawn'::text, 'used'::text, 'superseded'::text])) AND (length(asker) <= 64) AND (length(answered_by) <= 64) AND (length(text) <= 1000000) AND (length(rationale) <= 100000) AND (length(why) <= 100000) AND (length(terms) <= 1000000)))
);
ALTER TABLE ONLY verger.proposals FORCE ROW LEVEL SECURITY;
ALTER TABLE verger.proposals ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME verger.proposals_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE UNLOGGED SEQUENCE verger.quiet_until
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE verger.raises (
    day text NOT NULL COLLATE pg_catalog."C",
    agent text NOT NULL COLLATE pg_catalog."C",
    owner text NOT NULL COLLATE pg_catalog."C",
    amount bigint NOT NULL
);
ALTER TABLE ONLY verger.raises FORCE ROW LEVEL SECURITY;
CREATE TABLE verger.recent_spend (
    owner text NOT NULL COLLATE pg_catalog."C",
    minute bigint NOT NULL,
    cost bigint NOT NULL
);
ALTER TABLE ONLY verger.recent_spend FORCE ROW LEVEL SECURITY;
CREATE TABLE verger.rosters (
    host text NOT NULL COLLATE pg_catalog."C",
    fingerprint text NOT NULL COLLATE pg_catalog."C",
    has_team_cap bigint NOT NULL
);
ALTER TABLE ONLY verger.rosters FORCE ROW LEVEL SECURITY;
CREATE TABLE verger.schedules (
    owner text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    last_at bigint NOT NULL,
    message bigint,
    seen text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    error text COLLATE pg_catalog."C"
);
ALTER TABLE ONLY verger.schedules FORCE ROW LEVEL SECURITY;
CREATE TABLE verger.sessions (
    owner text NOT NULL COLLATE pg_catalog."C",
    number bigint NOT NULL,
    claude_id text NOT NULL COLLATE pg_catalog."C",
    started_at bigint NOT NULL,
    rested_at bigint NOT NULL,
    begun bigint DEFAULT 0 NOT NULL,
    unfinished bigint DEFAULT 0 NOT NULL,
    context_tokens bigint DEFAULT 0 NOT NULL,
    context_window bigint,
    edition bigint DEFAULT 0 NOT NULL,
    handoff text COLLATE pg_catalog."C"
);
ALTER TABLE ONLY verger.sessions FORCE ROW LEVEL SECURITY;
CREATE TABLE verger.spend (
    day text NOT NULL COLLATE pg_catalog."C",
    owner text NOT NULL COLLATE pg_catalog."C",
    cost bigint DEFAULT 0 NOT NULL,
    input_tokens bigint DEFAULT 0 NOT NULL,
    output_tokens bigint DEFAULT 0 NOT NULL
);
ALTER TABLE ONLY verger.spend FORCE ROW LEVEL SECURITY;
CREATE TABLE verger.task_changes (
    id bigint NOT NULL,
    task bigint NOT NULL,
    owner text NOT NULL COLLATE pg_catalog."C",
    at bigint NOT NULL,
    session bigint,
    field text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL COLLATE pg_catalog."C",
    CONSTRAINT task_changes_check CHECK (((length(owner) <= 64) AND (length(field) <= 100) AND (length(value) <= 100000)))
);
ALTER TABLE ONLY verger.task_changes FORCE ROW LEVEL SECURITY;
ALTER TABLE verger.task_changes ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME verger.task_changes_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE verger.task_spend (
    task bigint NOT NULL,
    owner text NOT NULL COLLATE pg_catalog."C",
    cost bigint NOT NULL,
    CONSTRAINT task_spend_cost_check CHECK (((cost >= 0) AND (cost <= '1000000000000000'::bigint)))
);
ALTER TABLE ONLY verger.task_spend FORCE ROW LEVEL SECURITY;
CREATE TABLE verger.tasks (
    id bigint NOT NULL,
    author text NOT NULL COLLATE pg_catalog."C",
    assignee text COLLATE pg_catalog."C",
    parent bigint,
    priority bigint NOT NULL,
    status text DEFAULT 'waiting'::text NOT NULL COLLATE pg_catalog."C",
    moved_by text NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    claimed_at bigint DEFAULT 0 NOT NULL,
    ended_at bigint,
    is_reminded bigint DEFAULT 0 NOT NULL,
    title text NOT NULL COLLATE pg_catalog."C",
    description text NOT NULL COLLATE pg_catalog."C",
    result text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    CONSTRAINT tasks_check CHECK (((status = ANY (ARRAY['waiting'::text, 'ready'::text, 'active'::text, 'blocked'::text, 'done'::text, 'failed'::text, 'stopped'::text])) AND ((ended_at IS NULL) = (status = ANY (ARRAY['waiting'::text, 'ready'::text, 'active'::text, 'blocked'::text]))) AND (parent < id) AND ((priority >= 1) AND (priority <= 4)) AND (length(author) <= 64) AND (length(title) <= 1000) AND (length(description) <= 100000) AND (length(result) <= 100000)))
);
ALTER TABLE ONLY verger.tasks FORCE ROW LEVEL SECURITY;
ALTER TABLE verger.tasks ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME verger.tasks_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE verger.team (
    format bigint NOT NULL,
    id text NOT NULL
);
ALTER TABLE ONLY verger.team FORCE ROW LEVEL SECURITY;
CREATE UNLOGGED TABLE verger.wakes (
    names text NOT NULL
);
ALTER TABLE ONLY verger.wakes FORCE ROW LEVEL SECURITY;
INSERT INTO verger.activity VALUES ('dev', 1, 1, 1799086546296, '{"kind":"started"}', NULL, 0);
INSERT INTO verger.activity VALUES ('dev', 2, 1, 1799086546469, '{"kind":"woke","resumed":false}', NULL, 0);
INSERT INTO verger.activity VALUES ('dev', 3, 1, 1799086546806, '{"kind":"turn","cause":"mail"}', NULL, 0);
INSERT INTO verger.activity VALUES ('dev', 4, 1, 1799086546806, '{"kind":"received","id":1,"from":"dev","voice":"supervisor","text":"Before you take up any work, a few questions about who you are. Your answers become your soul, which opens each of your sessions. Answer each with `form`, for yourself and in a sentence or two.\nQuestion 1 of 6: What would you like to be called?","repeat":false,"wakes":true}', NULL, 0);
INSERT INTO verger.activity VALUES ('dev', 5, 1, 1799086546872, '{"kind":"called","tool":"mcp__verger__form","subject":{"text":"{\"answer\":\"Wren.\",\"question\":1}"},"subagent":false}', 'called mcp__verger__form', 10000);
INSERT INTO verger.activity VALUES ('dev', 6, 1, 1799086546890, '{"kind":"received","id":2,"from":"ada","voice":"person","text":"Task 1 \"Ship the export\" from ada is yours to do now.\n> CSV, with café in it\nMark it done with the result, or failed. Comments go to #task/1.","repeat":false,"wakes":true}', NULL, 10000);
INSERT INTO verger.activity VALUES ('dev', 7, 1, 1799086546907, '{"kind":"called","tool":"mcp__verger__remember","subject":{"text":"{\"links\":[1],\"text\":\"Deploys need the VPN.\"}"},"subagent":false}', 'called mcp__verger__remember', 10000);
INSERT INTO verger.activity VALUES ('dev', 8, 1, 1799086546929, '{"kind":"called","tool":"mcp__verger__habit","subject":{"text":"{\"name\":\"own\",\"reminder\":\"Test it.\",\"tool_patterns\":[\"Edit\"]}"},"subagent":false}', 'called mcp__verger__habit', 10000);
INSERT INTO verger.activity VALUES ('dev', 9, 1, 1799086546954, '{"kind":"called","tool":"mcp__verger__task","subject":{"text":"{\"action\":\"add\",\"parent\":1,\"title\":\"Design\",\"to\":\"dev\"}"},"subagent":false}', 'called mcp__verger__task', 10000);
INSERT INTO verger.activity VALUES ('dev', 10, 1, 1799086546973, '{"kind":"called","tool":"mcp__verger__task","subject":{"text":"{\"action\":\"add\",\"after\":[2],\"parent\":1,\"title\":\"Verify\",\"to\":\"qa\"}"},"subagent":false}', 'called mcp__verger__task', 10000);
INSERT INTO verger.activity VALUES ('dev', 11, 1, 1799086546993, '{"kind":"called","tool":"mcp__verger__task","subject":{"text":"{\"action\":\"done\",\"id\":2,\"text\":\"One sheet a table.\"}"},"subagent":false}', 'called mcp__verger__task', 10000);
INSERT INTO verger.activity VALUES ('dev', 12, 1, 1799086547013, '{"kind":"called","tool":"mcp__verger__send","subject":{"text":"{\"invite\":[\"qa\",\"ada\"],\"owes\":\"reply\",\"refs\":[\"pr/42\"],\"text\":\"@qa Please look.\",\"to\":\"#pr/42\"}"},"subagent":false}', 'called mcp__verger__send', 10000);
INSERT INTO verger.activity VALUES ('dev', 13, 1, 1799086547020, '{"kind":"sent","id":6,"to":"#pr/42","text":"@qa Please look.","refs":["pr/42"]}', NULL, 10000);
INSERT INTO verger.activity VALUES ('dev', 14, 1, 1799086547038, '{"kind":"called","tool":"mcp__verger__send","subject":{"text":"{\"text\":\"Which delimiter?\",\"to\":\"ada\"}"},"subagent":false}', 'called mcp__verger__send', 10000);
INSERT INTO verger.activity VALUES ('dev', 15, 1, 1799086547044, '{"kind":"sent","id":7,"to":"ada","text":"Which delimiter?","refs":[]}', NULL, 10000);
INSERT INTO verger.activity VALUES ('dev', 16, 1, 1799086547060, '{"kind":"called","tool":"mcp__verger__start","subject":{"text":"{\"text\":\"Try the import.\",\"to\":\"qa\",\"usd\":1}"},"subagent":false}', 'called mcp__verger__start', 10000);
INSERT INTO verger.activity VALUES ('dev', 17, 1, 1799086547065, '{"kind":"sent","id":8,"to":"qa.1","text":"Try the import.","refs":[]}', NULL, 10000);
INSERT INTO verger.activity VALUES ('dev', 18, 1, 1799086547080, '{"kind":"called","tool":"mcp__verger__decision","subject":{"text":"{\"action\":\"share\",\"memory\":2}"},"subagent":false}', 'called mcp__verger__decision', 10000);
INSERT INTO verger.activity VALUES ('dev', 19, 1, 1799086547101, '{"kind":"called","tool":"mcp__verger__decision","subject":{"text":"{\"action\":\"ask\",\"text\":\"Drop the old format.\"}"},"subagent":false}', 'called mcp__verger__decision', 10000);
INSERT INTO verger.activity VALUES ('dev', 20, 1, 1799086547124, '{"kind":"called","tool":"mcp__verger__handoff","subject":{"text":"{\"note\":\"The export is half done.\",\"unfinished\":true}"},"subagent":false}', 'called mcp__verger__handoff', 10000);
INSERT INTO verger.activity VALUES ('dev', 21, 1, 1799086547251, '{"kind":"cycled","handoff":{"author":"agent","note":"The export is half done.","unfinished":true}}', NULL, 10000);
INSERT INTO verger.activity VALUES ('dev', 22, 2, 1799086547254, '{"kind":"woke","resumed":false}', NULL, 0);
INSERT INTO verger.activity VALUES ('dev', 23, 2, 1799086547476, '{"kind":"turn","cause":"mail"}', NULL, 0);
INSERT INTO verger.activity VALUES ('dev', 24, 2, 1799086547476, '{"kind":"received","id":11,"from":"dev","voice":"supervisor","text":"Your formation is not finished. The answers that you have given are kept. Answer each with `form`, for yourself and in a sentence or two.\nQuestion 2 of 6: What kind of work draws you?","repeat":false,"wakes":true}', NULL, 0);
INSERT INTO verger.activity VALUES ('dev', 25, 2, 1799086547525, '{"kind":"called","tool":"Bash","subject":{"command":"true"},"subagent":false}', 'called Bash', 10000);
INSERT INTO verger.activity VALUES ('dev', 26, 2, 1799086547558, '{"kind":"reminded","habit":"look","text":"Look first."}', NULL, 10000);
INSERT INTO verger.activity VALUES ('dev', 27, 2, 1799086547571, '{"kind":"called","tool":"Bash","subject":{"command":"git push"},"subagent":false}', 'called Bash', 10000);
INSERT INTO verger.activity VALUES ('dev', 28, 2, 1799086547576, '{"kind":"gated","tool":"Bash","pending":3}', NULL, 10000);
INSERT INTO verger.activity VALUES ('dev', 29, 2, 1799086547750, '{"kind":"stopped"}', NULL, 10000);
INSERT INTO verger.agents VALUES ('dev', 1, '016dfadbd6', 'shed', '{"state":"stopped","wait":null,"detail":null,"config_error":null,"change_pending":false,"claude_version":"2.1.358","refused":[],"failed_servers":{},"daily_budget":20.0,"cycle_at":300000,"notify_error":null}', 1799086547750, 0, 0, 0, 0, 0, NULL, 0, 0);
INSERT INTO verger.channels VALUES ('#pr/42', 'dev', 10000, 1, 0);
INSERT INTO verger.channels VALUES ('#team', 'ada', 10000, 1, 0);
INSERT INTO verger.commands VALUES (1, 'ada', 'dev', 0, '{"kind":"ask"}');
INSERT INTO verger.deliveries VALUES ('ada', 7, 'dev', 16, 2, 7, 1, 0, 0, 'queued', 0, 0, NULL, NULL, 0, 0, 1, NULL, 13, NULL);
INSERT INTO verger.deliveries VALUES ('ada', 9, 'dev', 136, 2, 7, 1, 0, 0, 'cancelled', 0, 0, NULL, NULL, 0, 0, 1, NULL, 15, 'proposal/1');
INSERT INTO verger.deliveries VALUES ('ada', 10, 'dev', 125, 2, 7, 1, 0, 0, 'queued', 0, 0, NULL, NULL, 1, 0, 1, NULL, NULL, 'proposal/2');
INSERT INTO verger.deliveries VALUES ('ada', 12, 'dev', 148, 2, 7, 1, 0, 0, 'cancelled', 0, 0, NULL, NULL, 0, 0, 1, NULL, 14, 'proposal/3');
INSERT INTO verger.deliveries VALUES ('dev', 1, 'dev', 244, 2, 7, 1, 0, 0, 'kept', 0, 0, 1799086546805, 1799086546872, 0, 0, 0, NULL, NULL, NULL);
INSERT INTO verger.deliveries VALUES ('dev', 2, 'ada', 142, 2, 7, 0, 0, 0, 'kept', 0, 0, 1799086546889, 1799086546907, 1, 0, 0, NULL, NULL, 'task/1');
INSERT INTO verger.deliveries VALUES ('dev', 11, 'dev', 183, 2, 7, 1, 0, 0, 'kept', 0, 0, 1799086547475, 1799086547525, 0, 0, 0, NULL, NULL, NULL);
INSERT INTO verger.deliveries VALUES ('dev', 13, 'ada', 21, 2, 3, 1, 0, 0, 'queued', 0, 0, NULL, NULL, 0, 1, 0, NULL, NULL, NULL);
INSERT INTO verger.deliveries VALUES ('dev', 14, 'ada', 144, 2, 3, 1, 0, 0, 'queued', 0, 0, NULL, NULL, 0, 0, 0, NULL, NULL, NULL);
INSERT INTO verger.deliveries VALUES ('dev', 15, 'ada', 60, 0, 3, 1, 0, 0, 'queued', 0, 0, NULL, NULL, 0, 0, 0, NULL, NULL, NULL);
INSERT INTO verger.deliveries VALUES ('dev', 16, 'ada', 13, 2, 3, 0, 0, 0, 'queued', 0, 0, NULL, NULL, 0, 1, 0, NULL, NULL, NULL);
INSERT INTO verger.deliveries VALUES ('qa', 3, 'dev', 89, 0, 7, 0, 0, 0, 'queued', 0, 0, NULL, NULL, 1, 0, 0, NULL, NULL, 'task/3');
INSERT INTO verger.deliveries VALUES ('qa', 4, 'dev', 190, 2, 7, 0, 0, 0, 'queued', 0, 0, NULL, NULL, 0, 0, 0, NULL, NULL, NULL);
INSERT INTO verger.deliveries VALUES ('qa', 6, 'dev', 16, 2, 7, 0, 0, 0, 'queued', 0, 0, NULL, NULL, 1, 0, 1, NULL, NULL, NULL);
INSERT INTO verger.deliveries VALUES ('qa', 16, 'ada', 13, 2, 3, 0, 0, 0, 'queued', 0, 0, NULL, NULL, 0, 1, 0, NULL, NULL, NULL);
INSERT INTO verger.deliveries VALUES ('qa.1', 8, 'dev', 15, 2, 7, 1, 0, 0, 'queued', 0, 0, NULL, NULL, 1, 0, 0, NULL, NULL, NULL);
INSERT INTO verger.dependencies VALUES (3, 2);
INSERT INTO verger.fired_habits VALUES ('dev', 'look', 1799086547558);
INSERT INTO verger.formation VALUES ('dev', 1, 1, NULL);
INSERT INTO verger.grants VALUES ('qa', 'write', '^.*$');
INSERT INTO verger.grants VALUES ('dev', 'write', '^.*$');
INSERT INTO verger.habits VALUES ('dev', 'own', '{"name":"own","tool_patterns":["Edit"],"reminder":"Test it.","on":"after","repeat":"session"}');
INSERT INTO verger.instances VALUES ('qa.1', 'qa', 1, 'dev', 'dev', 1, 1000000, 0, 8, 9000000000000, 'live', NULL);
INSERT INTO verger.links VALUES ('dev', 1, 2);
INSERT INTO verger.links VALUES ('dev', 2, 1);
INSERT INTO verger.members VALUES ('#pr/42', 'ada', 0, 0);
INSERT INTO verger.members VALUES ('#pr/42', 'dev', 0, 0);
INSERT INTO verger.members VALUES ('#pr/42', 'qa', 0, 0);
INSERT INTO verger.members VALUES ('#team', 'ada', 1, 0);
INSERT INTO verger.members VALUES ('#team', 'dev', 1, 0);
INSERT INTO verger.members VALUES ('#team', 'qa', 1, 0);
INSERT INTO verger.memories VALUES ('dev', 1, 'soul', 1799086546881, 1799086546881, -3295521362766661560, '', 'What I am called: Wren.', NULL);
INSERT INTO verger.memories VALUES ('dev', 2, 'general', 1799086546913, 1799086546913, -5350751324453688300, '', 'Deploys need the VPN.', NULL);
INSERT INTO verger.messages VALUES (1, 'dev', NULL, 'dev', 'dev dev', NULL, 'supervisor', NULL, NULL, 1799086546295, 3, 2, 'nothing', NULL, '', 0, 0, NULL, '=dev =dev 1 6 a about and ani answer are be becom befor call each few for form in like of open or question sentenc session soul take to two up what which who with work would you your yourself', 'Before you take up any work, a few questions about who you are. Your answers become your soul, which opens each of your sessions. Answer each with `form`, for yourself and in a sentence or two.
Question 1 of 6: What would you like to be called?');
INSERT INTO verger.messages VALUES (2, 'ada', NULL, '#task/1', '#task/1', NULL, 'person', NULL, NULL, 1799086546863, 3, 2, 'report', NULL, '', 1, 0, NULL, '=#task/1 =#task/ 1 ada cafe comment csv do done export fail from go in is it mark now or result ship task the to with your', 'Task 1 "Ship the export" from ada is yours to do now.
> CSV, with café in it
Mark it done with the result, or failed. Comments go to #task/1.');
INSERT INTO verger.messages VALUES (3, 'dev', NULL, '#task/3', '#task/3', NULL, 'agent', NULL, NULL, 1799086546977, 3, 0, 'report', NULL, '', 1, 0, NULL, '=#task/3 =#task/ 3 anoth can do is it not on start task tell this verifi when word you your', 'Task 3 "Verify" is yours. Do not start on this word: another tells you when it can start.');
INSERT INTO verger.messages VALUES (4, 'dev', NULL, '#task/3', '#task/3', NULL, 'supervisor', NULL, NULL, 1799086546997, 3, 2, 'nothing', NULL, '', 1, 0, NULL, '=#task/3 =#task/ 1 2 3 a after as come comment design dev do done fail from go is it mark now of one or part result sheet tabl task the to verifi with your', 'Task 3 "Verify" from dev is yours to do now, as part of task 1.
It comes after:
Task 2 "Design" is done.
> One sheet a table.
Mark it done with the result, or failed. Comments go to #task/3.');
INSERT INTO verger.messages VALUES (5, 'dev', NULL, '#task/2', '#task/2', NULL, 'supervisor', NULL, NULL, 1799086546997, 3, 2, 'nothing', NULL, '', 1, 0, NULL, '=#task/2 =#task/ 2 a by design dev done mark one sheet tabl task was', 'Task 2 "Design" was marked done by dev.
> One sheet a table.');
INSERT INTO verger.messages VALUES (6, 'dev', NULL, '#pr/42', '#pr/42', 1, 'agent', NULL, NULL, 1799086547020, 3, 2, 'reply', NULL, 'pr/42', 1, 0, NULL, '=#pr/42 42 look pleas pr qa', '@qa Please look.');
INSERT INTO verger.messages VALUES (7, 'dev', NULL, 'ada', 'ada dev', NULL, 'agent', NULL, NULL, 1799086547044, 3, 2, 'reply', NULL, '', 1, 0, NULL, '=ada =dev delimit which', 'Which delimiter?');
INSERT INTO verger.messages VALUES (8, 'dev', NULL, 'qa.1', 'dev qa.1', NULL, 'agent', NULL, NULL, 1799086547065, 3, 2, 'report', NULL, '', 1, 0, NULL, '=dev =qa.1 import the tri', 'Try the import.');
INSERT INTO verger.messages VALUES (9, 'dev', NULL, 'ada', 'ada dev', NULL, 'supervisor', NULL, NULL, 1799086547084, 3, 2, 'reply', NULL, '', 1, 0, NULL, '=ada =dev 1 accept answer decis deploy dev learn need offer or reject team text the verger vpn whi with', 'dev offers the team learning 1:
> Deploys need the VPN.
Answer with `verger decision accept 1` or `verger decision reject 1 --why TEXT`.');
INSERT INTO verger.messages VALUES (10, 'dev', NULL, 'ada', 'ada dev', NULL, 'supervisor', NULL, NULL, 1799086547107, 3, 2, 'reply', NULL, '', 1, 0, NULL, '=ada =dev 2 answer approv ask dev drop for format of old or plan reject text the this verger whi with', 'dev asks for approval 2, of this plan:
> Drop the old format.
Answer with `verger approve 2` or `verger reject 2 --why TEXT`.');
INSERT INTO verger.messages VALUES (11, 'dev', NULL, 'dev', 'dev dev', NULL, 'supervisor', NULL, NULL, 1799086547251, 3, 2, 'nothing', NULL, '', 0, 0, NULL, '=dev =dev 2 6 a and answer are draw each finish for form format given have in is kept kind not of or question sentenc that the two what with work you your yourself', 'Your formation is not finished. The answers that you have given are kept. Answer each with `form`, for yourself and in a sentence or two.
Question 2 of 6: What kind of work draws you?');
INSERT INTO verger.messages VALUES (12, 'dev', NULL, 'ada', 'ada dev', NULL, 'supervisor', NULL, NULL, 1799086547575, 3, 2, 'reply', NULL, '', 1, 0, NULL, '=ada =dev 3 answer approv ask bash call command dev for git in of or push reject text this verger whi with workspac', 'dev asks for approval 3, of this call:
> Bash {"command":"git push"} in "/workspace"
Answer with `verger approve 3` or `verger reject 3 --why TEXT`.');
INSERT INTO verger.messages VALUES (13, 'ada', NULL, 'dev', 'ada dev', NULL, 'person', 7, 7, 1799086547764, 3, 2, 'nothing', NULL, '', 0, 0, NULL, '=ada =dev is queu still this', 'This is still queued.');
INSERT INTO verger.messages VALUES (14, 'ada', NULL, 'dev', 'ada dev', NULL, 'person', 12, 12, 1799086547780, 3, 2, 'nothing', NULL, '', 1, 0, NULL, '=ada =dev 3 again and approv bash call command exact folder from git grant in is issu it onc push run same the this workspac your', 'Your approval 3 is granted.
Issue exactly this call again, from the same folder, and it runs once:
> Bash {"command":"git push"} in "/workspace"');
INSERT INTO verger.messages VALUES (15, 'ada', NULL, 'dev', 'ada dev', NULL, 'person', 9, 9, 1799086547792, 3, 0, 'nothing', NULL, '', 1, 0, NULL, '=ada =dev 1 accept deploy is it learn need the vpn was your', 'Your learning 1 is accepted.
It was:
> Deploys need the VPN.');
INSERT INTO verger.messages VALUES (16, 'ada', NULL, '#team', '#team', 1, 'person', NULL, NULL, 1799086547854, 3, 2, 'nothing', NULL, '', 0, 0, NULL, '=#team good morn', 'Good morning.');
INSERT INTO verger.minds VALUES ('dev', -9162545153752473869, 2, 2, 9, 1, '2 2', 1);
INSERT INTO verger.postings VALUES ('dev', -6735344434555826889, 0, '!CBE');
INSERT INTO verger.postings VALUES ('dev', -6268002309602561965, 0, '!BBF');
INSERT INTO verger.postings VALUES ('dev', -5225876883270734723, 0, '!BBF');
INSERT INTO verger.postings VALUES ('dev', -2869143328474278248, 0, '!CBE');
INSERT INTO verger.postings VALUES ('dev', -2778208905558539565, 0, '!CBE');
INSERT INTO verger.postings VALUES ('dev', -1852008294443587442, 0, '!BBF');
INSERT INTO verger.postings VALUES ('dev', -1506064374601097178, 0, '!BBF');
INSERT INTO verger.postings VALUES ('dev', 307343015062455526, 0, '!BBF');
INSERT INTO verger.postings VALUES ('dev', 888685388599929501, 0, '!BBF');
INSERT INTO verger.postings VALUES ('dev', 2591446640383699933, 0, '!BBF');
INSERT INTO verger.postings VALUES ('dev', 2772825050624479794, 0, '!BBF');
INSERT INTO verger.postings VALUES ('dev', 3347701343233897685, 0, '!CBE');
INSERT INTO verger.postings VALUES ('dev', 5614344276036038024, 0, '!CBE');
INSERT INTO verger.postings VALUES ('dev', 8997510193526199053, 0, '!CBE');
INSERT INTO verger.principals VALUES ('ada', 0, 0);
INSERT INTO verger.principals VALUES ('qa.1', 1, 0);
INSERT INTO verger.principals VALUES ('qa', 1, 0);
INSERT INTO verger.principals VALUES ('dev', 1, 0);
INSERT INTO verger.proposals VALUES (1, 'learning', 'accepted', 'dev', 1799086547084, 1, NULL, NULL, 'ada', 1799086547792, NULL, 1, '', ' deploy need the vpn ', '', 'Deploys need the VPN.');
INSERT INTO verger.proposals VALUES (2, 'plan', 'pending', 'dev', 1799086547107, 1, NULL, NULL, NULL, NULL, NULL, NULL, '', '  ', '', 'Drop the old format.');
INSERT INTO verger.proposals VALUES (3, 'call', 'accepted', 'dev', 1799086547575, 2, NULL, NULL, 'ada', 1799086547780, NULL, NULL, '', '  ', '', 'Bash {"command":"git push"} in "/workspace"');
INSERT INTO verger.proposals VALUES (4, 'decision', 'superseded', 'ada', 1799086547804, NULL, NULL, NULL, 'ada', 1799086547804, NULL, 3, '', ' habit tab use we ', 'Habit.', 'We use tabs.');
INSERT INTO verger.proposals VALUES (5, 'decision', 'accepted', 'ada', 1799086547814, NULL, NULL, 4, 'ada', 1799086547814, NULL, 3, '', ' space use we ', '', 'We use spaces.');
INSERT INTO verger.raises VALUES ('2027-01-04', 'dev', 'ada', 5000000);
INSERT INTO verger.recent_spend VALUES ('dev', 29984775, 33040);
INSERT INTO verger.rosters VALUES ('016dfadbd6', '', 0);
INSERT INTO verger.rosters VALUES ('c612be0346', 'false dev qa
#team 10000 *', 0);
INSERT INTO verger.schedules VALUES ('dev', '4a334f4297bfef90-0', 1799086546300, NULL, '', NULL);
INSERT INTO verger.sessions VALUES ('dev', 1, '5d290d00-24a0-4592-b8f4-57b0de83341b', 1799086546293, 1799086546293, 0, 1, 10000, 1000000, 0, '{"author":"agent","note":"The export is half done.","unfinished":true}');
INSERT INTO verger.sessions VALUES ('dev', 2, '9a76aa26-9fa6-49c4-a5c4-85724bc5d26c', 1799086547251, 1799086547251, 1, 0, 10000, 1000000, 0, NULL);
INSERT INTO verger.spend VALUES ('2027-01-04', 'dev', 33040, 140000, 700);
INSERT INTO verger.task_changes VALUES (1, 1, 'ada', 1799086546863, NULL, 'title', 'Ship the export');
INSERT INTO verger.task_changes VALUES (2, 1, 'ada', 1799086546863, NULL, 'description', 'CSV, with café in it');
INSERT INTO verger.task_changes VALUES (3, 1, 'ada', 1799086546863, NULL, 'assignee', 'dev');
INSERT INTO verger.task_changes VALUES (4, 1, 'ada', 1799086546863, NULL, 'status', 'active');
INSERT INTO verger.task_changes VALUES (5, 2, 'dev', 1799086546958, 1, 'title', 'Design');
INSERT INTO verger.task_changes VALUES (6, 2, 'dev', 1799086546958, 1, 'assignee', 'dev');
INSERT INTO verger.task_changes VALUES (7, 2, 'dev', 1799086546958, 1, 'status', 'active');
INSERT INTO verger.task_changes VALUES (8, 3, 'dev', 1799086546977, 1, 'title', 'Verify');
INSERT INTO verger.task_changes VALUES (9, 3, 'dev', 1799086546977, 1, 'assignee', 'qa');
INSERT INTO verger.task_changes VALUES (10, 3, 'dev', 1799086546977, 1, 'after', '2');
INSERT INTO verger.task_changes VALUES (11, 2, 'dev', 1799086546997, 1, 'status', 'done');
INSERT INTO verger.task_changes VALUES (12, 3, 'dev', 1799086546997, 1, 'status', 'active');
INSERT INTO verger.task_spend VALUES (1, 'dev', 33040);
INSERT INTO verger.tasks VALUES (1, 'ada', 'dev', NULL, 3, 'active', 'ada', 1799086546863, 0, NULL, 0, 'Ship the export', 'CSV, with café in it', '');
INSERT INTO verger.tasks VALUES (2, 'dev', 'dev', 1, 3, 'done', 'dev', 1799086546958, 0, 1799086546997, 0, 'Design', '', 'One sheet a table.');
INSERT INTO verger.tasks VALUES (3, 'dev', 'qa', 1, 3, 'active', 'dev', 1799086546977, 0, NULL, 0, 'Verify', '', '');
INSERT INTO verger.team VALUES (1, 'TEAMTEAM');
SELECT pg_catalog.setval('verger.commands_id_seq', 1, true);
SELECT pg_catalog.setval('verger.is_watched', 0, false);
SELECT pg_catalog.setval('verger.last_pause', 0, false);
SELECT pg_catalog.setval('verger.messages_id_seq', 16, true);
SELECT pg_catalog.setval('verger.proposals_id_seq', 5, true);
SELECT pg_catalog.setval('verger.quiet_until', 1, false);
SELECT pg_catalog.setval('verger.task_changes_id_seq', 12, true);
SELECT pg_catalog.setval('verger.tasks_id_seq', 3, true);
ALTER TABLE ONLY verger.activity
    ADD CONSTRAINT activity_pkey PRIMARY KEY (owner, number);
ALTER TABLE ONLY verger.agents
    ADD CONSTRAINT agents_pkey PRIMARY KEY (name);
ALTER TABLE ONLY verger.channels
    ADD CONSTRAINT channels_pkey PRIMARY KEY (name);
ALTER TABLE ONLY verger.commands
    ADD CONSTRAINT commands_pkey PRIMARY KEY (id);
ALTER TABLE ONLY verger.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (recipient, message);
ALTER TABLE ONLY verger.dependencies
    ADD CONSTRAINT dependencies_pkey PRIMARY KEY (task, needs);
ALTER TABLE ONLY verger.fired_habits
    ADD CONSTRAINT fired_habits_pkey PRIMARY KEY (owner, habit);
ALTER TABLE ONLY verger.formation
    ADD CONSTRAINT formation_pkey PRIMARY KEY (owner, step);
ALTER TABLE ONLY verger.grants
    ADD CONSTRAINT grants_pkey PRIMARY KEY (agent, verb, pattern);
ALTER TABLE ONLY verger.habits
    ADD CONSTRAINT habits_pkey PRIMARY KEY (owner, name);
ALTER TABLE ONLY verger.instances
    ADD CONSTRAINT instances_base_number_key UNIQUE (base, number);
ALTER TABLE ONLY verger.instances
    ADD CONSTRAINT instances_pkey PRIMARY KEY (name);
ALTER TABLE ONLY verger.links
    ADD CONSTRAINT links_pkey PRIMARY KEY (owner, memory, other);
ALTER TABLE ONLY verger.members
    ADD CONSTRAINT members_pkey PRIMARY KEY (channel, name);
ALTER TABLE ONLY verger.memories
    ADD CONSTRAINT memories_pkey PRIMARY KEY (owner, id);
ALTER TABLE ONLY verger.messages
    ADD CONSTRAINT messages_pkey PRIMARY KEY (id);
ALTER TABLE ONLY verger.minds
    ADD CONSTRAINT minds_pkey PRIMARY KEY (owner);
ALTER TABLE ONLY verger.postings
    ADD CONSTRAINT postings_pkey PRIMARY KEY (owner, term, block);
ALTER TABLE ONLY verger.principals
    ADD CONSTRAINT principals_pkey PRIMARY KEY (name);
ALTER TABLE ONLY verger.proposals
    ADD CONSTRAINT proposals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY verger.recent_spend
    ADD CONSTRAINT recent_spend_pkey PRIMARY KEY (owner, minute);
ALTER TABLE ONLY verger.rosters
    ADD CONSTRAINT rosters_pkey PRIMARY KEY (host);
ALTER TABLE ONLY verger.schedules
    ADD CONSTRAINT schedules_pkey PRIMARY KEY (owner, key);
ALTER TABLE ONLY verger.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (owner, number);
ALTER TABLE ONLY verger.spend
    ADD CONSTRAINT spend_pkey PRIMARY KEY (day, owner);
ALTER TABLE ONLY verger.task_changes
    ADD CONSTRAINT task_changes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY verger.task_spend
    ADD CONSTRAINT task_spend_pkey PRIMARY KEY (task, owner);
ALTER TABLE ONLY verger.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (id);
CREATE INDEX commands_by_agent ON verger.commands USING btree (agent);
CREATE INDEX deliveries_awaited ON verger.deliveries USING btree (recipient, message) WHERE ((awaited = 1) AND (delivered_at IS NOT NULL));
CREATE INDEX deliveries_by_matter ON verger.deliveries USING btree (matter) WHERE ((owed = 1) AND (matter IS NOT NULL));
CREATE INDEX deliveries_by_message ON verger.deliveries USING btree (message);
CREATE INDEX deliveries_due ON verger.deliveries USING btree (due_at) WHERE ((owed = 1) AND (due_at IS NOT NULL));
CREATE INDEX deliveries_owed ON verger.deliveries USING btree (sender, recipient, message) WHERE (owed = 1);
CREATE INDEX deliveries_owing ON verger.deliveries USING btree (recipient, message) WHERE ((owed = 1) AND (seen_at IS NOT NULL));
CREATE INDEX deliveries_queued ON verger.deliveries USING btree (recipient, urgency, is_hearsay, rank, message, bytes, strikes, is_direct, is_held, stage) WHERE (stage = 'queued'::text);
CREATE INDEX deliveries_set_aside ON verger.deliveries USING btree (recipient, message) WHERE (stage = 'set_aside'::text);
CREATE INDEX deliveries_struck ON verger.deliveries USING btree (recipient, message) WHERE (strikes > 0);
CREATE INDEX deliveries_unseen ON verger.deliveries USING btree (recipient, message) WHERE ((delivered_at IS NOT NULL) AND (seen_at IS NULL));
CREATE INDEX deliveries_written ON verger.deliveries USING btree (recipient, message) WHERE (stage = 'written'::text);
CREATE INDEX dependencies_by_need ON verger.dependencies USING btree (needs, task);
CREATE INDEX instances_live ON verger.instances USING btree (starter) WHERE (stage = 'live'::text);
CREATE INDEX instances_unremoved ON verger.instances USING btree (base) WHERE (stage <> 'removed'::text);
CREATE INDEX members_by_name ON verger.members USING btree (name);
CREATE INDEX memories_by_cortex ON verger.memories USING btree (owner, cortex, id);
CREATE INDEX memories_by_digest ON verger.memories USING btree (digest);
CREATE INDEX memories_by_glow ON verger.memories USING btree (owner, glow, id) WHERE (cortex <> ALL (ARRAY['soul'::text, 'curiosity'::text]));
CREATE INDEX memories_by_model ON verger.memories USING btree (owner, model, id);
CREATE UNIQUE INDEX messages_by_key ON verger.messages USING btree (sender, retry_key) WHERE (retry_key IS NOT NULL);
CREATE INDEX messages_by_place ON verger.messages USING btree (place, id);
CREATE INDEX messages_by_post ON verger.messages USING btree (place, post) WHERE (post IS NOT NULL);
CREATE INDEX messages_by_terms ON verger.messages USING gin (string_to_array(((((terms || ' @'::text) || ((id / 2048))::text) || ' %'::text) || ((id / 65536))::text), ' '::text)) WITH (gin_pending_list_limit='64');
CREATE INDEX messages_by_thread ON verger.messages USING btree (thread, id) WHERE (thread IS NOT NULL);
CREATE INDEX proposals_by_edition ON verger.proposals USING btree (edition) WHERE (edition IS NOT NULL);
CREATE INDEX proposals_granted ON verger.proposals USING btree (asker, id) WHERE ((status = 'accepted'::text) AND (kind = 'call'::text));
CREATE INDEX proposals_in_force ON verger.proposals USING btree (kind, edition) WHERE ((edition IS NOT NULL) AND (status = 'accepted'::text));
CREATE INDEX proposals_pending ON verger.proposals USING btree (asker, id) WHERE (status = 'pending'::text);
CREATE INDEX proposals_shared ON verger.proposals USING btree (id) WHERE (kind = ANY (ARRAY['decision'::text, 'learning'::text]));
CREATE INDEX raises_by_day ON verger.raises USING btree (day, agent);
CREATE INDEX task_changes_by_task ON verger.task_changes USING btree (task, id);
CREATE INDEX tasks_active ON verger.tasks USING btree (assignee, claimed_at DESC, priority, id) WHERE (status = 'active'::text);
CREATE INDEX tasks_by_assignee ON verger.tasks USING btree (assignee, id) WHERE (assignee IS NOT NULL);
CREATE INDEX tasks_by_parent ON verger.tasks USING btree (parent, id) WHERE (parent IS NOT NULL);
CREATE INDEX tasks_in_hand ON verger.tasks USING btree (assignee, priority, id) WHERE ((ended_at IS NULL) AND (assignee IS NOT NULL));
CREATE INDEX tasks_on_top ON verger.tasks USING btree (COALESCE(ended_at, '9000000000000000'::bigint), id) WHERE (parent IS NULL);
CREATE INDEX tasks_open ON verger.tasks USING btree (priority, id) WHERE (ended_at IS NULL);
CREATE INDEX tasks_ready ON verger.tasks USING btree (priority, id) WHERE (status = 'ready'::text);
CREATE INDEX tasks_unreminded ON verger.tasks USING btree (assignee, id) WHERE ((status = 'active'::text) AND (is_reminded = 0));
CREATE TRIGGER assigned BEFORE UPDATE OF assignee ON verger.tasks FOR EACH ROW WHEN (((new.assignee IS DISTINCT FROM old.assignee) AND (new.assignee IS NOT NULL) AND (NOT (verger.is_present(new.assignee) AND verger.may_reach('write'::text, new.assignee))))) EXECUTE FUNCTION verger.require_operator('assigns beyond may.write');
CREATE TRIGGER ended BEFORE UPDATE OF stage ON verger.instances FOR EACH ROW WHEN ((((new.stage = 'live'::text) AND (old.stage <> 'live'::text)) OR ((old.stage = 'removed'::text) AND (new.stage <> 'removed'::text)))) EXECUTE FUNCTION verger.require_operator('reopens what is settled');
CREATE CONSTRAINT TRIGGER excused AFTER INSERT ON verger.messages DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN ((NOT verger.may_write(new.address))) EXECUTE FUNCTION verger.require_excuse();
CREATE TRIGGER reworded BEFORE UPDATE OF title, description ON verger.tasks FOR EACH ROW WHEN ((((new.title <> old.title) OR (new.description <> old.description)) AND (NOT verger.is_own(old.author)) AND (NOT verger.steers(old.parent)))) EXECUTE FUNCTION verger.require_operator('rewords a task that another gave');
CREATE TRIGGER settled BEFORE UPDATE OF owed, awaited, answer ON verger.deliveries FOR EACH ROW WHEN (((new.owed > old.owed) OR (new.awaited > old.awaited) OR ((new.answer IS DISTINCT FROM old.answer) AND ((old.answer IS NOT NULL) OR (((old.owed + old.awaited) = 0) AND (old.stage <> 'set_aside'::text)))))) EXECUTE FUNCTION verger.require_operator('reopens what is settled');
ALTER TABLE ONLY verger.deliveries
    ADD CONSTRAINT deliveries_message_fkey FOREIGN KEY (message) REFERENCES verger.messages(id) ON DELETE CASCADE;
ALTER TABLE ONLY verger.dependencies
    ADD CONSTRAINT dependencies_needs_fkey FOREIGN KEY (needs) REFERENCES verger.tasks(id);
ALTER TABLE ONLY verger.dependencies
    ADD CONSTRAINT dependencies_task_fkey FOREIGN KEY (task) REFERENCES verger.tasks(id);
ALTER TABLE ONLY verger.members
    ADD CONSTRAINT members_channel_fkey FOREIGN KEY (channel) REFERENCES verger.channels(name);
ALTER TABLE ONLY verger.task_changes
    ADD CONSTRAINT task_changes_task_fkey FOREIGN KEY (task) REFERENCES verger.tasks(id);
ALTER TABLE ONLY verger.task_spend
    ADD CONSTRAINT task_spend_task_fkey FOREIGN KEY (task) REFERENCES verger.tasks(id);
ALTER TABLE verger.activity ENABLE ROW LEVEL SECURITY;
CREATE POLICY add ON verger.tasks FOR INSERT TO verger_TEAMTEAM_agents WITH CHECK ((verger.is_own(author) AND (moved_by = author) AND ((parent IS NULL) OR verger.steers(parent)) AND ((assignee IS NULL) OR (verger.is_present(assignee) AND verger.may_reach('write'::text, assignee)))));
ALTER TABLE verger.agents ENABLE ROW LEVEL SECURITY;
CREATE POLICY as_self ON verger.messages AS RESTRICTIVE FOR INSERT TO verger_TEAMTEAM_people WITH CHECK (((sender = verger.me()) AND (voice = ANY (ARRAY['person'::text, 'outside'::text, 'supervisor'::text])) AND ((origin IS NULL) = (voice <> 'outside'::text))));
CREATE POLICY as_self ON verger.task_changes AS RESTRICTIVE FOR INSERT TO verger_TEAMTEAM_people WITH CHECK ((owner = verger.me()));
CREATE POLICY ask ON verger.proposals FOR INSERT TO verger_TEAMTEAM_agents WITH CHECK ((verger.is_own(asker) AND ((judge IS NULL) OR ((kind <> 'call'::text) AND verger.is_present(judge) AND (NOT verger.is_own(judge)) AND (verger.is_person(judge) OR ((judge !~ '\.'::text) AND ((kind = 'plan'::text) OR (asker !~ '\.'::text)) AND verger.may_reach('write'::text, judge)))))));
ALTER TABLE verger.channels ENABLE ROW LEVEL SECURITY;
CREATE POLICY close ON verger.channels FOR UPDATE TO verger_TEAMTEAM_agents USING (verger.is_own(opener)) WITH CHECK ((is_closed = 1));
ALTER TABLE verger.commands ENABLE ROW LEVEL SECURITY;
ALTER TABLE verger.deliveries ENABLE ROW LEVEL SECURITY;
ALTER TABLE verger.dependencies ENABLE ROW LEVEL SECURITY;
ALTER TABLE verger.fired_habits ENABLE ROW LEVEL SECURITY;
ALTER TABLE verger.formation ENABLE ROW LEVEL SECURITY;
ALTER TABLE verger.grants ENABLE ROW LEVEL SECURITY;
ALTER TABLE verger.habits ENABLE ROW LEVEL SECURITY;
ALTER TABLE verger.instances ENABLE ROW LEVEL SECURITY;
CREATE POLICY invite ON verger.members FOR INSERT TO verger_TEAMTEAM_agents WITH CHECK (((verger.is_open_to_me(channel) AND verger.may_reach('write'::text, name)) OR (verger.is_own(name) AND verger.has_just_opened(channel))));
CREATE POLICY invite_again ON verger.members FOR UPDATE TO verger_TEAMTEAM_agents USING ((verger.is_open_to_me(channel) AND verger.may_reach('write'::text, name))) WITH CHECK ((has_left = 0));
CREATE POLICY known ON verger.channels FOR SELECT TO verger_TEAMTEAM_agents USING (true);
CREATE POLICY known ON verger.dependencies FOR SELECT TO verger_TEAMTEAM_agents USING (true);
CREATE POLICY known ON verger.instances FOR SELECT TO verger_TEAMTEAM_agents USING ((verger.owns(name) OR verger.owns(starter) OR verger.is_ward(name)));
CREATE POLICY known ON verger.members FOR SELECT TO verger_TEAMTEAM_agents USING ((verger.is_own(name) OR verger.is_member(channel)));
CREATE POLICY known ON verger.principals FOR SELECT TO verger_TEAMTEAM_agents USING (true);
CREATE POLICY known ON verger.proposals FOR SELECT TO verger_TEAMTEAM_agents USING (verger.sees_proposal(kind, edition, asker, judge));
CREATE POLICY known ON verger.raises FOR SELECT TO verger_TEAMTEAM_agents USING (true);
CREATE POLICY known ON verger.task_changes FOR SELECT TO verger_TEAMTEAM_agents USING (true);
CREATE POLICY known ON verger.tasks FOR SELECT TO verger_TEAMTEAM_agents USING (true);
CREATE POLICY known ON verger.team FOR SELECT TO verger_TEAMTEAM_agents USING (true);
ALTER TABLE verger.links ENABLE ROW LEVEL SECURITY;
ALTER TABLE verger.members ENABLE ROW LEVEL SECURITY;
ALTER TABLE verger.memories ENABLE ROW LEVEL SECURITY;
ALTER TABLE verger.messages ENABLE ROW LEVEL SECURITY;
ALTER TABLE verger.minds ENABLE ROW LEVEL SECURITY;
CREATE POLICY note ON verger.task_changes FOR INSERT TO verger_TEAMTEAM_agents WITH CHECK ((verger.is_own(owner) AND verger.has_hand_in(task)));
CREATE POLICY open ON verger.channels FOR INSERT TO verger_TEAMTEAM_agents WITH CHECK ((verger.is_own(opener) AND starts_with(name, '#'::text) AND verger.may('write'::text, name)));
CREATE POLICY operator ON verger.activity TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.agents TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.channels TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.commands TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.deliveries TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.dependencies TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.fired_habits TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.formation TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.grants TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.habits TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.instances TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.links TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.members TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.memories TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.messages TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.minds TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.postings TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.principals TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.proposals TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.raises TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.recent_spend TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.rosters TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.schedules TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.sessions TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.spend TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.task_changes TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.task_spend TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.tasks TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.team TO verger_TEAMTEAM_people USING (true);
CREATE POLICY operator ON verger.wakes TO verger_TEAMTEAM_people USING (true);
CREATE POLICY own ON verger.activity TO verger_TEAMTEAM_agents USING (verger.owns(owner));
CREATE POLICY own ON verger.agents TO verger_TEAMTEAM_agents USING (verger.owns(name));
CREATE POLICY own ON verger.commands TO verger_TEAMTEAM_agents USING (verger.owns(agent));
CREATE POLICY own ON verger.fired_habits TO verger_TEAMTEAM_agents USING (verger.owns(owner));
CREATE POLICY own ON verger.formation TO verger_TEAMTEAM_agents USING (verger.owns(owner));
CREATE POLICY own ON verger.grants FOR SELECT TO verger_TEAMTEAM_agents USING ((agent = verger.me()));
CREATE POLICY own ON verger.habits TO verger_TEAMTEAM_agents USING (verger.owns(owner));
CREATE POLICY own ON verger.links TO verger_TEAMTEAM_agents USING (verger.owns(owner));
CREATE POLICY own ON verger.memories TO verger_TEAMTEAM_agents USING (verger.owns(owner));
CREATE POLICY own ON verger.minds TO verger_TEAMTEAM_agents USING (verger.owns(owner));
CREATE POLICY own ON verger.postings TO verger_TEAMTEAM_agents USING (verger.owns(owner));
CREATE POLICY own ON verger.recent_spend TO verger_TEAMTEAM_agents USING (verger.owns(owner));
CREATE POLICY own ON verger.schedules TO verger_TEAMTEAM_agents USING (verger.owns(owner));
CREATE POLICY own ON verger.sessions TO verger_TEAMTEAM_agents USING (verger.owns(owner));
CREATE POLICY own ON verger.spend TO verger_TEAMTEAM_agents USING (verger.owns(owner));
CREATE POLICY own ON verger.task_spend TO verger_TEAMTEAM_agents USING (verger.owns(owner));
CREATE POLICY owner ON verger.activity TO owner USING (true);
CREATE POLICY owner ON verger.agents TO owner USING (true);
CREATE POLICY owner ON verger.channels TO owner USING (true);
CREATE POLICY owner ON verger.commands TO owner USING (true);
CREATE POLICY owner ON verger.deliveries TO owner USING (true);
CREATE POLICY owner ON verger.dependencies TO owner USING (true);
CREATE POLICY owner ON verger.fired_habits TO owner USING (true);
CREATE POLICY owner ON verger.formation TO owner USING (true);
CREATE POLICY owner ON verger.grants TO owner USING (true);
CREATE POLICY owner ON verger.habits TO owner USING (true);
CREATE POLICY owner ON verger.instances TO owner USING (true);
CREATE POLICY owner ON verger.links TO owner USING (true);
CREATE POLICY owner ON verger.members TO owner USING (true);
CREATE POLICY owner ON verger.memories TO owner USING (true);
CREATE POLICY owner ON verger.messages TO owner USING (true);
CREATE POLICY owner ON verger.minds TO owner USING (true);
CREATE POLICY owner ON verger.postings TO owner USING (true);
CREATE POLICY owner ON verger.principals TO owner USING (true);
CREATE POLICY owner ON verger.proposals TO owner USING (true);
CREATE POLICY owner ON verger.raises TO owner USING (true);
CREATE POLICY owner ON verger.recent_spend TO owner USING (true);
CREATE POLICY owner ON verger.rosters TO owner USING (true);
CREATE POLICY owner ON verger.schedules TO owner USING (true);
CREATE POLICY owner ON verger.sessions TO owner USING (true);
CREATE POLICY owner ON verger.spend TO owner USING (true);
CREATE POLICY owner ON verger.task_changes TO owner USING (true);
CREATE POLICY owner ON verger.task_spend TO owner USING (true);
CREATE POLICY owner ON verger.tasks TO owner USING (true);
CREATE POLICY owner ON verger.team TO owner USING (true);
CREATE POLICY owner ON verger.wakes TO owner USING (true);
ALTER TABLE verger.postings ENABLE ROW LEVEL SECURITY;
ALTER TABLE verger.principals ENABLE ROW LEVEL SECURITY;
ALTER TABLE verger.proposals ENABLE ROW LEVEL SECURITY;
ALTER TABLE verger.raises ENABLE ROW LEVEL SECURITY;
CREATE POLICY read ON verger.deliveries FOR SELECT TO verger_TEAMTEAM_agents USING ((verger.is_own(recipient) OR verger.is_own(sender) OR verger.is_ended_ward(recipient)));
CREATE POLICY read ON verger.messages FOR SELECT TO verger_TEAMTEAM_agents USING ((verger.owns(address) OR verger.owns(sender) OR verger.is_member(address) OR verger.was_delivered(id) OR verger.is_on_board(address)));
CREATE POLICY receive ON verger.deliveries FOR UPDATE TO verger_TEAMTEAM_agents USING ((verger.is_own(recipient) OR verger.is_ended_ward(recipient)));
ALTER TABLE verger.recent_spend ENABLE ROW LEVEL SECURITY;
CREATE POLICY retire ON verger.principals FOR UPDATE TO verger_TEAMTEAM_agents USING (verger.is_ended_ward(name)) WITH CHECK ((is_gone = 1));
ALTER TABLE verger.rosters ENABLE ROW LEVEL SECURITY;
ALTER TABLE verger.schedules ENABLE ROW LEVEL SECURITY;
CREATE POLICY send ON verger.deliveries FOR INSERT TO verger_TEAMTEAM_agents WITH CHECK ((verger.is_own(sender) AND verger.may_deliver(message, sender, recipient) AND (rank > 4) AND (awaited = 0) AND ((urgency < 3) OR verger.is_person(recipient) OR verger.may_reach('interrupt'::text, recipient))));
CREATE POLICY send ON verger.messages FOR INSERT TO verger_TEAMTEAM_agents WITH CHECK ((verger.is_own(sender) AND (place = verger.place_of(sender, address)) AND
CASE voice
    WHEN 'agent'::text THEN (origin IS NULL)
    WHEN 'supervisor'::text THEN (origin IS NULL)
    WHEN 'schedule'::text THEN ((origin IS NULL) AND (address = sender))
    WHEN 'outside'::text THEN ((origin = 'schedule'::text) AND (address = sender))
    ELSE NULL::boolean
END));
ALTER TABLE verger.sessions ENABLE ROW LEVEL SECURITY;
ALTER TABLE verger.spend ENABLE ROW LEVEL SECURITY;
CREATE POLICY start ON verger.instances FOR INSERT TO verger_TEAMTEAM_agents WITH CHECK ((verger.is_own(starter) AND (starter <> name) AND verger.may('start'::text, base) AND (name = ((base || '.'::text) || number)) AND (payer = verger.payer_of(starter)) AND (EXISTS ( SELECT
   FROM verger.principals p
  WHERE ((p.name = instances.starter) AND (p.is_gone = 0))))));
CREATE POLICY start ON verger.principals FOR INSERT TO verger_TEAMTEAM_agents WITH CHECK (((is_agent = 1) AND (is_gone = 0) AND (name ~ '^[a-z][a-z0-9_-]*\.[0-9]+$'::text) AND verger.may('start'::text, name)));
CREATE POLICY steer ON verger.dependencies TO verger_TEAMTEAM_agents USING (verger.steers(task));
CREATE POLICY steer ON verger.tasks FOR UPDATE TO verger_TEAMTEAM_agents USING (verger.steers(id)) WITH CHECK (verger.is_own(moved_by));
ALTER TABLE verger.task_changes ENABLE ROW LEVEL SECURITY;
ALTER TABLE verger.task_spend ENABLE ROW LEVEL SECURITY;
ALTER TABLE verger.tasks ENABLE ROW LEVEL SECURITY;
ALTER TABLE verger.team ENABLE ROW LEVEL SECURITY;
ALTER TABLE verger.wakes ENABLE ROW LEVEL SECURITY;
CREATE POLICY watch ON verger.agents FOR SELECT TO verger_TEAMTEAM_agents USING ((verger.may_reach('read'::text, name) OR verger.may('start'::text, name)));
CREATE POLICY wind_up ON verger.instances FOR UPDATE TO verger_TEAMTEAM_agents USING (verger.is_ward(name));
GRANT USAGE ON SCHEMA verger TO verger_TEAMTEAM_agents;
GRANT USAGE ON SCHEMA verger TO verger_TEAMTEAM_people;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.activity TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.activity TO verger_TEAMTEAM_people;
GRANT SELECT,INSERT,UPDATE ON TABLE verger.agents TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.agents TO verger_TEAMTEAM_people;
GRANT SELECT ON TABLE verger.channels TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.channels TO verger_TEAMTEAM_people;
GRANT INSERT(name) ON TABLE verger.channels TO verger_TEAMTEAM_agents;
GRANT INSERT(opener) ON TABLE verger.channels TO verger_TEAMTEAM_agents;
GRANT INSERT(keep) ON TABLE verger.channels TO verger_TEAMTEAM_agents;
GRANT UPDATE(is_closed) ON TABLE verger.channels TO verger_TEAMTEAM_agents;
GRANT SELECT,DELETE ON TABLE verger.commands TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.commands TO verger_TEAMTEAM_people;
GRANT SELECT ON TABLE verger.deliveries TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.deliveries TO verger_TEAMTEAM_people;
GRANT INSERT(recipient) ON TABLE verger.deliveries TO verger_TEAMTEAM_agents;
GRANT INSERT(message) ON TABLE verger.deliveries TO verger_TEAMTEAM_agents;
GRANT INSERT(sender) ON TABLE verger.deliveries TO verger_TEAMTEAM_agents;
GRANT INSERT(bytes) ON TABLE verger.deliveries TO verger_TEAMTEAM_agents;
GRANT INSERT(urgency) ON TABLE verger.deliveries TO verger_TEAMTEAM_agents;
GRANT INSERT(rank) ON TABLE verger.deliveries TO verger_TEAMTEAM_agents;
GRANT INSERT(is_direct) ON TABLE verger.deliveries TO verger_TEAMTEAM_agents;
GRANT INSERT(is_hearsay) ON TABLE verger.deliveries TO verger_TEAMTEAM_agents;
GRANT INSERT(is_held) ON TABLE verger.deliveries TO verger_TEAMTEAM_agents;
GRANT UPDATE(stage) ON TABLE verger.deliveries TO verger_TEAMTEAM_agents;
GRANT UPDATE(is_repeat) ON TABLE verger.deliveries TO verger_TEAMTEAM_agents;
GRANT UPDATE(strikes) ON TABLE verger.deliveries TO verger_TEAMTEAM_agents;
GRANT UPDATE(delivered_at) ON TABLE verger.deliveries TO verger_TEAMTEAM_agents;
GRANT UPDATE(seen_at) ON TABLE verger.deliveries TO verger_TEAMTEAM_agents;
GRANT INSERT(owed),UPDATE(owed) ON TABLE verger.deliveries TO verger_TEAMTEAM_agents;
GRANT INSERT(awaited),UPDATE(awaited) ON TABLE verger.deliveries TO verger_TEAMTEAM_agents;
GRANT INSERT(reminds),UPDATE(reminds) ON TABLE verger.deliveries TO verger_TEAMTEAM_agents;
GRANT INSERT(due_at) ON TABLE verger.deliveries TO verger_TEAMTEAM_agents;
GRANT UPDATE(answer) ON TABLE verger.deliveries TO verger_TEAMTEAM_agents;
GRANT INSERT(matter) ON TABLE verger.deliveries TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE ON TABLE verger.dependencies TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.dependencies TO verger_TEAMTEAM_people;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.fired_habits TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.fired_habits TO verger_TEAMTEAM_people;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.formation TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.formation TO verger_TEAMTEAM_people;
GRANT SELECT ON TABLE verger.grants TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.grants TO verger_TEAMTEAM_people;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.habits TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.habits TO verger_TEAMTEAM_people;
GRANT SELECT ON TABLE verger.instances TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.instances TO verger_TEAMTEAM_people;
GRANT INSERT(name) ON TABLE verger.instances TO verger_TEAMTEAM_agents;
GRANT INSERT(base) ON TABLE verger.instances TO verger_TEAMTEAM_agents;
GRANT INSERT(number) ON TABLE verger.instances TO verger_TEAMTEAM_agents;
GRANT INSERT(starter) ON TABLE verger.instances TO verger_TEAMTEAM_agents;
GRANT INSERT(payer) ON TABLE verger.instances TO verger_TEAMTEAM_agents;
GRANT INSERT(depth) ON TABLE verger.instances TO verger_TEAMTEAM_agents;
GRANT INSERT(allowance) ON TABLE verger.instances TO verger_TEAMTEAM_agents;
GRANT INSERT(brief),UPDATE(brief) ON TABLE verger.instances TO verger_TEAMTEAM_agents;
GRANT INSERT(ends_at) ON TABLE verger.instances TO verger_TEAMTEAM_agents;
GRANT UPDATE(stage) ON TABLE verger.instances TO verger_TEAMTEAM_agents;
GRANT UPDATE(report) ON TABLE verger.instances TO verger_TEAMTEAM_agents;
GRANT UPDATE ON SEQUENCE verger.is_watched TO verger_TEAMTEAM_people;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.links TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.links TO verger_TEAMTEAM_people;
GRANT SELECT ON TABLE verger.members TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.members TO verger_TEAMTEAM_people;
GRANT INSERT(channel) ON TABLE verger.members TO verger_TEAMTEAM_agents;
GRANT INSERT(name) ON TABLE verger.members TO verger_TEAMTEAM_agents;
GRANT UPDATE(has_left) ON TABLE verger.members TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.memories TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.memories TO verger_TEAMTEAM_people;
GRANT SELECT ON TABLE verger.messages TO verger_TEAMTEAM_agents;
GRANT SELECT ON TABLE verger.messages TO verger_TEAMTEAM_people;
GRANT INSERT(sender) ON TABLE verger.messages TO verger_TEAMTEAM_agents;
GRANT INSERT(sender) ON TABLE verger.messages TO verger_TEAMTEAM_people;
GRANT INSERT(origin) ON TABLE verger.messages TO verger_TEAMTEAM_agents;
GRANT INSERT(origin) ON TABLE verger.messages TO verger_TEAMTEAM_people;
GRANT INSERT(address) ON TABLE verger.messages TO verger_TEAMTEAM_agents;
GRANT INSERT(address) ON TABLE verger.messages TO verger_TEAMTEAM_people;
GRANT INSERT(place) ON TABLE verger.messages TO verger_TEAMTEAM_agents;
GRANT INSERT(place) ON TABLE verger.messages TO verger_TEAMTEAM_people;
GRANT INSERT(post) ON TABLE verger.messages TO verger_TEAMTEAM_agents;
GRANT INSERT(post) ON TABLE verger.messages TO verger_TEAMTEAM_people;
GRANT INSERT(voice) ON TABLE verger.messages TO verger_TEAMTEAM_agents;
GRANT INSERT(voice) ON TABLE verger.messages TO verger_TEAMTEAM_people;
GRANT INSERT(re) ON TABLE verger.messages TO verger_TEAMTEAM_agents;
GRANT INSERT(re) ON TABLE verger.messages TO verger_TEAMTEAM_people;
GRANT INSERT(thread) ON TABLE verger.messages TO verger_TEAMTEAM_agents;
GRANT INSERT(thread) ON TABLE verger.messages TO verger_TEAMTEAM_people;
GRANT INSERT(sent_at) ON TABLE verger.messages TO verger_TEAMTEAM_agents;
GRANT INSERT(sent_at) ON TABLE verger.messages TO verger_TEAMTEAM_people;
GRANT INSERT(priority) ON TABLE verger.messages TO verger_TEAMTEAM_agents;
GRANT INSERT(priority) ON TABLE verger.messages TO verger_TEAMTEAM_people;
GRANT INSERT(urgency) ON TABLE verger.messages TO verger_TEAMTEAM_agents;
GRANT INSERT(urgency) ON TABLE verger.messages TO verger_TEAMTEAM_people;
GRANT INSERT(owes) ON TABLE verger.messages TO verger_TEAMTEAM_agents;
GRANT INSERT(owes) ON TABLE verger.messages TO verger_TEAMTEAM_people;
GRANT INSERT(deadline) ON TABLE verger.messages TO verger_TEAMTEAM_agents;
GRANT INSERT(deadline) ON TABLE verger.messages TO verger_TEAMTEAM_people;
GRANT INSERT(refs) ON TABLE verger.messages TO verger_TEAMTEAM_agents;
GRANT INSERT(refs) ON TABLE verger.messages TO verger_TEAMTEAM_people;
GRANT INSERT(hops) ON TABLE verger.messages TO verger_TEAMTEAM_agents;
GRANT INSERT(hops) ON TABLE verger.messages TO verger_TEAMTEAM_people;
GRANT UPDATE(is_withdrawn) ON TABLE verger.messages TO verger_TEAMTEAM_people;
GRANT INSERT(retry_key) ON TABLE verger.messages TO verger_TEAMTEAM_agents;
GRANT INSERT(retry_key) ON TABLE verger.messages TO verger_TEAMTEAM_people;
GRANT INSERT(terms) ON TABLE verger.messages TO verger_TEAMTEAM_agents;
GRANT INSERT(terms) ON TABLE verger.messages TO verger_TEAMTEAM_people;
GRANT INSERT(text) ON TABLE verger.messages TO verger_TEAMTEAM_agents;
GRANT INSERT(text) ON TABLE verger.messages TO verger_TEAMTEAM_people;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.minds TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.minds TO verger_TEAMTEAM_people;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.postings TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.postings TO verger_TEAMTEAM_people;
GRANT SELECT,INSERT ON TABLE verger.principals TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.principals TO verger_TEAMTEAM_people;
GRANT UPDATE(is_gone) ON TABLE verger.principals TO verger_TEAMTEAM_agents;
GRANT SELECT ON TABLE verger.proposals TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.proposals TO verger_TEAMTEAM_people;
GRANT INSERT(kind) ON TABLE verger.proposals TO verger_TEAMTEAM_agents;
GRANT INSERT(asker) ON TABLE verger.proposals TO verger_TEAMTEAM_agents;
GRANT INSERT(asked_at) ON TABLE verger.proposals TO verger_TEAMTEAM_agents;
GRANT INSERT(asked_in) ON TABLE verger.proposals TO verger_TEAMTEAM_agents;
GRANT INSERT(judge) ON TABLE verger.proposals TO verger_TEAMTEAM_agents;
GRANT INSERT(supersedes) ON TABLE verger.proposals TO verger_TEAMTEAM_agents;
GRANT INSERT(terms) ON TABLE verger.proposals TO verger_TEAMTEAM_agents;
GRANT INSERT(rationale) ON TABLE verger.proposals TO verger_TEAMTEAM_agents;
GRANT INSERT(text) ON TABLE verger.proposals TO verger_TEAMTEAM_agents;
GRANT SELECT ON TABLE verger.raises TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.raises TO verger_TEAMTEAM_people;
GRANT SELECT,DELETE ON TABLE verger.recent_spend TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.recent_spend TO verger_TEAMTEAM_people;
GRANT SELECT ON TABLE verger.rosters TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.rosters TO verger_TEAMTEAM_people;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.schedules TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.schedules TO verger_TEAMTEAM_people;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.sessions TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.sessions TO verger_TEAMTEAM_people;
GRANT SELECT ON TABLE verger.spend TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.spend TO verger_TEAMTEAM_people;
GRANT SELECT ON TABLE verger.task_changes TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT ON TABLE verger.task_changes TO verger_TEAMTEAM_people;
GRANT INSERT(task) ON TABLE verger.task_changes TO verger_TEAMTEAM_agents;
GRANT INSERT(owner) ON TABLE verger.task_changes TO verger_TEAMTEAM_agents;
GRANT INSERT(at) ON TABLE verger.task_changes TO verger_TEAMTEAM_agents;
GRANT INSERT(session) ON TABLE verger.task_changes TO verger_TEAMTEAM_agents;
GRANT INSERT(field) ON TABLE verger.task_changes TO verger_TEAMTEAM_agents;
GRANT INSERT(value) ON TABLE verger.task_changes TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT ON TABLE verger.task_spend TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.task_spend TO verger_TEAMTEAM_people;
GRANT UPDATE(cost) ON TABLE verger.task_spend TO verger_TEAMTEAM_agents;
GRANT SELECT ON TABLE verger.tasks TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.tasks TO verger_TEAMTEAM_people;
GRANT INSERT(author) ON TABLE verger.tasks TO verger_TEAMTEAM_agents;
GRANT INSERT(assignee),UPDATE(assignee) ON TABLE verger.tasks TO verger_TEAMTEAM_agents;
GRANT INSERT(parent) ON TABLE verger.tasks TO verger_TEAMTEAM_agents;
GRANT INSERT(priority),UPDATE(priority) ON TABLE verger.tasks TO verger_TEAMTEAM_agents;
GRANT UPDATE(status) ON TABLE verger.tasks TO verger_TEAMTEAM_agents;
GRANT INSERT(moved_by),UPDATE(moved_by) ON TABLE verger.tasks TO verger_TEAMTEAM_agents;
GRANT INSERT(created_at) ON TABLE verger.tasks TO verger_TEAMTEAM_agents;
GRANT UPDATE(claimed_at) ON TABLE verger.tasks TO verger_TEAMTEAM_agents;
GRANT UPDATE(ended_at) ON TABLE verger.tasks TO verger_TEAMTEAM_agents;
GRANT UPDATE(is_reminded) ON TABLE verger.tasks TO verger_TEAMTEAM_agents;
GRANT INSERT(title),UPDATE(title) ON TABLE verger.tasks TO verger_TEAMTEAM_agents;
GRANT INSERT(description),UPDATE(description) ON TABLE verger.tasks TO verger_TEAMTEAM_agents;
GRANT UPDATE(result) ON TABLE verger.tasks TO verger_TEAMTEAM_agents;
GRANT SELECT ON TABLE verger.team TO verger_TEAMTEAM_agents;
GRANT SELECT ON TABLE verger.team TO verger_TEAMTEAM_people;
GRANT SELECT ON TABLE verger.wakes TO verger_TEAMTEAM_agents;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE verger.wakes TO verger_TEAMTEAM_people;
