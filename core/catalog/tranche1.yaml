# The built-in catalog. It applies until the first `ackord catalog push`.
version: 1

applications:
  consumer-app: {principal: user}
  vendor-app: {principal: vendor_member}
  com.example.game: {principal: game}

events:
  application.opened:
    description: The app came to the foreground.
    applications: [consumer-app]
    payload:
      required: [launch]
      properties:
        launch: {enum: [cold, warm]}
        startup_ms: &duration {type: integer, minimum: 0}

  application.backgrounded:
    description: The app left the foreground.
    applications: [consumer-app]
    payload:
      required: [foreground_ms]
      properties:
        foreground_ms: *duration

  screen.viewed:
    description: A screen was shown.
    applications: [consumer-app]
    payload:
      required: [screen_id]
      properties:
        screen_id: &id {type: string, minLength: 1, maxLength: 64}
        previous_screen_id: *id

  consent.updated:
    description: The user gave or withdrew consent to analytics.
    applications: [consumer-app]
    needs_consent: false
    payload:
      required: [analytics_allowed]
      properties:
        analytics_allowed: {type: boolean}

  game.selected:
    description: The user chose a game.
    applications: [consumer-app]
    requires: [game_id]
    payload:
      required: [source]
      properties:
        source: &source {enum: [home, search, venue, campaign, deep_link]}
        position: &count {type: integer, minimum: 0}

  game_session.started:
    description: A round of play began.
    applications: [consumer-app]
    requires: [game_id, game_session_id]
    payload:
      required: [mode]
      properties:
        mode: {enum: [solo, group]}
        difficulty: *id

  game_session.completed:
    description: A round of play ended.
    applications: [consumer-app]
    requires: [game_id, game_session_id]
    payload:
      required: [outcome, duration_ms]
      properties:
        outcome: {enum: [won, lost, abandoned]}
        duration_ms: *duration

  game_objective.completed:
    description: The player reached an objective.
    applications: [consumer-app]
    requires: [game_id, game_session_id]
    payload:
      required: [objective_id, duration_ms]
      properties:
        objective_id: *id
        duration_ms: *duration
        score: {type: integer}
        attempt: *count

  group_session.joined:
    description: The user joined others for a game.
    applications: [consumer-app]
    requires: [game_id, group_session_id]
    payload:
      required: [group_size]
      properties:
        group_size: {type: integer, minimum: 1}

  venue.viewed:
    description: A venue's page was shown.
    applications: [consumer-app]
    requires: [venue_id]
    payload:
      required: [source]
      properties:
        source: *source

  venue.checked_in:
    description: The user checked in at a venue.
    applications: [consumer-app]
    requires: [venue_id]
    payload:
      required: [method]
      properties:
        method: {enum: [qr, nfc, manual]}

  offer.viewed:
    description: An offer was shown.
    applications: [consumer-app]
    requires: [offer_id]
    payload:
      required: [source]
      properties:
        source: *source
        position: *count

  offer.claimed:
    description: The user claimed an offer.
    applications: [consumer-app]
    requires: [offer_id]
    payload:
      properties:
        points_spent: *count

  campaign.viewed:
    description: A campaign was shown.
    applications: [consumer-app]
    requires: [campaign_id]
    payload:
      required: [source]
      properties:
        source: *source

  campaign.activated:
    description: A vendor's campaign went live.
    applications: [vendor-app]
    requires: [vendor_id, campaign_id]
    payload:
      required: [activation_source]
      properties:
        activation_source: {enum: [manual, scheduled]}

  campaign.paused:
    description: A vendor's campaign was paused.
    applications: [vendor-app]
    requires: [vendor_id, campaign_id]
    payload:
      required: [reason]
      properties:
        reason: {enum: [manual, budget_spent, ended]}

  offer.published:
    description: A vendor published an offer.
    applications: [vendor-app]
    requires: [vendor_id, offer_id]
    payload:
      properties:
        quantity: *count

  venue.updated:
    description: A vendor changed a venue's listing.
    applications: [vendor-app]
    requires: [vendor_id, venue_id]
    payload:
      required: [section]
      properties:
        section: {enum: [hours, photos, games, description]}

  redemption.approved:
    description: Staff approved a redemption.
    applications: [vendor-app]
    requires: [vendor_id]
    payload:
      required: [redemption_id, offer_id]
      properties:
        redemption_id: *id
        offer_id: *id

  redemption.declined:
    description: Staff declined a redemption.
    applications: [vendor-app]
    requires: [vendor_id]
    payload:
      required: [redemption_id, offer_id, reason]
      properties:
        redemption_id: *id
        offer_id: *id
        reason: {enum: [expired, already_used, not_eligible]}

  level_started:
    description: The player began a level.
    applications: [com.example.game]
    number: 1000
    categories: [gameplay]
    payload:
      required: [level_id, difficulty]
      properties:
        level_id: *count
        difficulty: *id

  level_completed:
    description: The player finished a level.
    applications: [com.example.game]
    number: 1001
    categories: [gameplay]
    payload:
      required: [level_id, moves_used, stars_earned]
      properties:
        level_id: *count
        moves_used: *count
        stars_earned: *count
        boosters_used: {type: array, items: *id}
        time_seconds: {type: number, minimum: 0}

  level_failed:
    description: The player failed a level.
    applications: [com.example.game]
    number: 1002
    categories: [gameplay]
    payload:
      required: [level_id, moves_used, fail_reason]
      properties:
        level_id: *count
        moves_used: *count
        fail_reason: &label {type: string, minLength: 1, maxLength: 256}

  purchase_started:
    description: The player began a purchase.
    applications: [com.example.game]
    number: 2000
    categories: [economy]
    payload:
      required: [product_id, currency, price]
      properties:
        product_id: *label
        currency: *id
        price: {type: number, minimum: 0}

  purchase_completed:
    description: The store confirmed a purchase.
    applications: [com.example.game]
    number: 2001
    categories: [economy]
    payload:
      required: [transaction_id, product_id]
      properties:
        transaction_id: *label
        product_id: *label
